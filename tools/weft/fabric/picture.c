/* A tree is drawn in rows, with its leaves at the bottom; a fabric with hosts on every switch, in a circle. */
#include <math.h>

#include "report.h"

enum { WIDTH = 1400, HEIGHT = 860, MARGIN = 60, TOP = 170, BOTTOM = 720, SHADES = 5 };

static const char *const colours[SHADES] = {"#c5ccd3", "#f2c14e", "#f08a3c", "#dc3d2a", "#7d0d25"};

typedef struct {
    double x, y, room;
    int label_side; /* -1 above, 1 below */
} spot;

typedef struct {
    const fabric_report *report;
    FILE *out;
    spot *spots;
    float *loads, most;
    bool in_circle;
} picture;

static void print_escaped(FILE *out, const char *text)
{
    for (; *text; text++)
        if (strchr("<>&", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text >= ' ' && *text <= '~' ? *text : '?', out);
}

static int by_rank(const void *left, const void *right, void *ranks)
{
    int a = *(const int *)left, b = *(const int *)right, order = ((int *)ranks)[a] - ((int *)ranks)[b];
    return order ? order : a - b;
}

static void lay_out(picture *p)
{
    const fabric_topology *fabric = p->report->fabric;
    int count = fabric->switch_count, top, *level = fabric_levels(fabric, 1, &top);
    int *pod = WEFT_NEW_ARRAY(int, count), *row = WEFT_NEW_ARRAY(int, count);
    fabric_parts(fabric, level, 0, top - 1, pod);
    p->in_circle = top == 0;
    for (int height = 0; height <= top; height++) {
        int length = 0;
        for (int at = 0; at < count; at++)
            if (level[at] == height)
                row[length++] = at;
        qsort_r(row, length, sizeof *row, by_rank, pod);
        for (int i = 0; i < length; i++) {
            double room = (WIDTH - 2.0 * MARGIN) / length, angle = 2 * M_PI * i / length, radius = (BOTTOM - TOP) / 2.0;
            p->spots[row[i]] = top ? (spot){MARGIN + room * (i + 0.5), BOTTOM - (BOTTOM - TOP) * (double)height / top,
                                            room, height == top || (height && room > 110) ? -1 : !height}
                                   : (spot){WIDTH / 2.0 + 2 * radius * sin(angle), TOP + radius * (1 - cos(angle)),
                                            room, cos(angle) > 0 ? -1 : 1};
        }
    }
    free(level);
    free(pod);
    free(row);
}

/* Grey up to one flow, and the darkest for the highest load. */
static int shade_of(const picture *p, float load)
{
    if (load <= 1 || load >= p->most)
        return load <= 1 ? 0 : SHADES - 1;
    return 1 + (int)(fmaxf(load - 2, 0) / fmaxf(p->most - 2, 1) * (SHADES - 2));
}

/* A cable takes the load of its busier direction. Cables side by side bow apart. */
static void draw_cables(const picture *p, int shade)
{
    const fabric_topology *fabric = p->report->fabric;
    bool crowded = fabric->switch_link_count > 2000;
    fprintf(p->out, "<g fill='none' stroke='%s' stroke-width='%.2f' stroke-opacity='%.2f'>\n", colours[shade],
            (0.7 + 0.4 * shade) * (crowded ? 0.6 : 1), 0.5 + 0.1 * shade);
    for (int link = 0; link < fabric->switch_link_count; link++) {
        const fabric_link *cable = &fabric->links[link];
        if (!fabric_is_trunk(fabric, link) || cable->reverse < link)
            continue;
        int busier = p->loads[link] >= p->loads[cable->reverse] ? link : cable->reverse, twins = 0;
        if (shade_of(p, p->loads[busier]) != shade)
            continue;
        for (int other = fabric->nodes[cable->from].first_link; other < link; other++)
            twins += fabric->links[other].to == cable->to;
        const spot *a = &p->spots[cable->from], *b = &p->spots[cable->to];
        double bow = 9.0 * (twins % 2 ? twins + 1 : -twins) / 2 + (a->y == b->y && !p->in_circle ? 80 : 0);
        double angle = atan2(b->y - a->y, b->x - a->x), side = b->x < a->x ? -1 : 1;
        fprintf(p->out, "<path d='M%.1f %.1fQ%.1f %.1f %.1f %.1f'><title>", a->x, a->y,
                (a->x + b->x) / 2 + side * bow * sin(angle), (a->y + b->y) / 2 - side * bow * cos(angle), b->x, b->y);
        print_escaped(p->out, fabric_link_label(fabric, busier).text);
        fprintf(p->out, ": %.4g</title></path>\n", p->loads[busier]);
    }
    fputs("</g>\n", p->out);
}

/* Of a long name only the last word fits, which tells switches of one make apart if it has a number. */
static void print_short_name(FILE *out, const fabric_node *node)
{
    enum { LONGEST = 14 };
    const char *space = strrchr(node->name, ' '), *word = space ? space + 1 : node->name;
    if (strlen(node->name) <= LONGEST)
        print_escaped(out, node->name);
    else if (strlen(word) <= LONGEST && strpbrk(word, "0123456789") && !strchr(word, ')'))
        print_escaped(out, word);
    else
        fprintf(out, "lid %d", node->lid);
}

static void draw_switch(const picture *p, int at)
{
    const spot *s = &p->spots[at];
    const char *name = p->report->fabric->nodes[at].name;
    double width = fmin(s->room * 0.7, 26), y = s->y + s->label_side * 12;
    fprintf(p->out, "<rect x='%.1f' y='%.1f' width='%.1f' height='12' rx='2' fill='#27374a'><title>", s->x - width / 2,
            s->y - 6, width);
    print_escaped(p->out, name);
    fputs("</title></rect>\n", p->out);
    if (s->room < 8 || !s->label_side)
        return;
    if (s->room > 110 || p->in_circle)
        fprintf(p->out, "<text x='%.1f' y='%.1f' font-size='12' text-anchor='middle'>", s->x,
                y + 4 + 4 * s->label_side);
    else
        fprintf(p->out, "<text transform='translate(%.1f %.1f) rotate(-90)' font-size='%.0f' text-anchor='%s'>",
                s->x + 3, y, fmin(s->room - 1, 11), s->label_side > 0 ? "end" : "start");
    print_short_name(p->out, &p->report->fabric->nodes[at]);
    fputs("</text>\n", p->out);
}

static void draw_heading(const picture *p)
{
    const fabric_report *report = p->report;
    fprintf(p->out, "<text x='%d' y='36' font-size='18'>%d hosts, %d switches", MARGIN, report->fabric->host_count,
            report->fabric->switch_count);
    for (const fabric_analysis *analysis = report->analyses; analysis < report->analyses + report->count; analysis++) {
        fputs("; ", p->out);
        print_escaped(p->out, analysis->pattern->name);
        fprintf(p->out, " is slowed %.2fx", analysis->slowdown);
    }
    fprintf(p->out, "</text>\n<text x='%d' y='62' font-size='13'>Flows on a cable in its worst phase:</text>\n",
            MARGIN);
    for (int shade = 0, x = MARGIN + 260; shade < SHADES; shade++) {
        float highest = 0;
        for (int link = 0; link < report->fabric->switch_link_count; link++)
            if (fabric_is_trunk(report->fabric, link) && shade_of(p, p->loads[link]) == shade)
                highest = fmaxf(highest, p->loads[link]);
        if (shade && highest == 0)
            continue;
        fprintf(p->out, "<rect x='%d' y='54' width='28' height='7' fill='%s'/>", x, colours[shade]);
        fprintf(p->out, "<text x='%d' y='62' font-size='13'>up to %.4g</text>\n", x + 34, shade ? highest : 1);
        x += 120;
    }
}

void fabric_report_picture(const fabric_report *report, FILE *out)
{
    const fabric_topology *fabric = report->fabric;
    picture p = {report, out, WEFT_NEW_ARRAY(spot, fabric->switch_count), WEFT_NEW_ARRAY(float, fabric->link_count)};
    for (int link = 0; link < fabric->switch_link_count; link++)
        for (int i = 0; i < report->count && fabric_is_trunk(fabric, link); i++) {
            p.loads[link] = fmaxf(p.loads[link], report->analyses[i].link_worst[link]);
            p.most = fmaxf(p.most, p.loads[link]);
        }
    lay_out(&p);
    fprintf(out, "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' font-family='sans-serif'>\n", WIDTH,
            HEIGHT);
    fprintf(out, "<rect width='%d' height='%d' fill='white'/>\n", WIDTH, HEIGHT);
    draw_heading(&p);
    for (int shade = 0; shade < SHADES; shade++)
        draw_cables(&p, shade);
    for (int at = 0; at < fabric->switch_count; at++)
        draw_switch(&p, at);
    fputs("</svg>\n", out);
    free(p.spots);
    free(p.loads);
}
