/* The live fabric, read with Get queries alone. */
#include "tables.h"

#ifdef WEFT_FABRIC_LIVE
#include <infiniband/ibnetdisc.h>

static const char source[] = "the live fabric";

static float rate_of(ibnd_port_t *port)
{
    enum { FDR10 = 1 };
    ibnd_port_t *capable = port->node->type == IB_NODE_SWITCH ? port->node->ports[0] : port;
    uint32_t has_extended_speeds = 1 << 14;
    int width = (int)mad_get_field(port->info, 0, IB_PORT_LINK_WIDTH_ACTIVE_F);
    int speed = (int)mad_get_field(port->info, 0, IB_PORT_LINK_SPEED_ACTIVE_F);
    int extended = capable && mad_get_field(capable->info, 0, IB_PORT_CAPMASK_F) & has_extended_speeds
                       ? (int)mad_get_field(port->info, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F)
                       : 0;
    char lanes[64], gbps[64];
    mad_dump_val(IB_PORT_LINK_WIDTH_ACTIVE_F, lanes, sizeof lanes, &width);
    if (extended) /* signalling rates, of which the code carries 64 bits in 66, or 8 in 10 */
        mad_dump_val(IB_PORT_LINK_SPEED_EXT_ACTIVE_F, gbps, sizeof gbps, &extended);
    else
        mad_dump_val(IB_PORT_LINK_SPEED_ACTIVE_F, gbps, sizeof gbps, &speed);
    bool fdr10 = mad_get_field(port->ext_info, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F) & FDR10;
    return strtof(lanes, NULL) * strtof(gbps, NULL) * (extended ? 64.0f / 66 : fdr10 ? 1 : 0.8f);
}

static fabric_end end_of(ibnd_port_t *port)
{
    const ibnd_node_t *node = port->node;
    bool on_switch = node->type == IB_NODE_SWITCH;
    fabric_end end = {.node = {.kind = on_switch                  ? FABRIC_SWITCH
                                       : node->type == IB_NODE_CA ? FABRIC_ADAPTER
                                                                  : FABRIC_ROUTER,
                               .guid = node->guid,
                               .port_guid = port->guid,
                               .lid = on_switch ? node->smalid : port->base_lid,
                               .lmc = on_switch ? node->smalmc : port->lmc},
                      .port = port->portnum,
                      .peer_port = port->remoteport->portnum,
                      .peer_guid = port->remoteport->node->guid,
                      .gbps = rate_of(port)};
    fabric_node_describe(&end.node, node->nodedesc, (int64_t)strnlen(node->nodedesc, IB_SMP_DATA_SIZE));
    return end;
}

static void read_table(fabric_tables *tables, int at, ibnd_node_t *node, const struct ibmad_port *port)
{
    int count = weft_min(tables->fabric->lid_count, mad_get_field(node->switchinfo, 0, IB_SW_LINEAR_FDB_TOP_F) + 1);
    for (int first = 0; first < count; first += IB_SMP_DATA_SIZE) {
        uint8_t block[IB_SMP_DATA_SIZE] = {0};
        if (!smp_query_via(block, &node->path_portid, IB_ATTR_LINEARFORWTBL, first / IB_SMP_DATA_SIZE, 0, port))
            fabric_refuse(source, 0, "%s did not give its forwarding table", tables->fabric->nodes[at].name);
        memcpy(fabric_entry(tables, at, first), block, weft_min(IB_SMP_DATA_SIZE, count - first));
    }
}

fabric_topology *fabric_read_live(fabric_tables *tables)
{
    int classes[] = {IB_SMI_CLASS, IB_SMI_DIRECT_CLASS};
    ibnd_config_t config = {.flags = IBND_CONFIG_MLX_EPI};
    ibnd_fabric_t *found = ibnd_discover_fabric(NULL, 0, NULL, &config);
    struct ibmad_port *port = found ? mad_rpc_open_port(NULL, 0, classes, WEFT_LENGTH(classes)) : NULL;
    if (!port)
        fabric_refuse(source, 0, "cannot be read: that needs an active port and access to /dev/infiniband/umad*");
    fabric_ends ends = {0};
    for (ibnd_node_t *node = found->nodes; node; node = node->next)
        for (int number = 1; number <= node->numports; number++)
            if (node->ports[number] && node->ports[number]->remoteport)
                WEFT_PUSH(&ends, end_of(node->ports[number]));
    fabric_topology *fabric = fabric_topology_build(source, &ends);
    *tables = fabric_tables_empty(fabric);
    for (int at = 0; at < fabric->switch_count; at++)
        read_table(tables, at, ibnd_find_node_guid(found, fabric->nodes[at].guid), port);
    mad_rpc_close_port(port);
    ibnd_destroy_fabric(found);
    return fabric;
}
#else
fabric_topology *fabric_read_live(fabric_tables *tables)
{
    (void)tables;
    fabric_refuse(NULL, 0, "--live needs libibnetdisc and libibmad, which this build did not find");
}
#endif
