/* Moving a workload's flows off links that are loaded above a cap, by negotiation: a link that stays overloaded in a
 * phase grows dearer there, until some flow finds it cheaper to give way. */
#pragma once

#include "analysis.h"
#include "routes.h"

typedef struct fabric_rerouter fabric_rerouter;

typedef struct {
    float cap;          /* set by the caller */
    float peak, excess; /* set by the survey: the highest load, and the sum of loads above the cap */
} fabric_phase_state;

/* Whether routes may leave the legal shortest paths. A tree has no use for that, and each such step costs a search. */
static inline bool fabric_may_roam(const fabric_routes *routes)
{
    return !routes->layered && routes->fabric->switch_link_count <= 8192;
}

/* It changes TABLES, which must keep to ROUTES unless they may roam, and works with one of PHASES for each phase. */
fabric_rerouter *fabric_rerouter_new(const fabric_routes *routes, fabric_tables *tables,
                                     const fabric_placement *placement, const fabric_workload *workload,
                                     fabric_phase_state *phases, uint64_t seed);
void fabric_rerouter_free(fabric_rerouter *r);

/* On a fabric that is not a tree, takes the detours that serve all pairs better. */
void fabric_rerouter_even_out(fabric_rerouter *r);

/* Reroutes each flow that crosses an overloaded link, or EVERY flow. REGARD is the price of harm to other traffic,
 * where one flow above a cap costs 1. */
void fabric_rerouter_sweep(fabric_rerouter *r, float regard, bool every);

/* Updates the phases' states, and makes overloaded links dearer. */
void fabric_rerouter_survey(fabric_rerouter *r);
void fabric_rerouter_forget(fabric_rerouter *r);

/* The steps taken so far, which stand in for time so that results can be repeated. */
int64_t fabric_rerouter_work(const fabric_rerouter *r);
