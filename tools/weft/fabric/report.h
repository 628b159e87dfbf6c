/* Results as text, as JSON and as a picture. */
#pragma once

#include "analysis.h"

typedef struct {
    const fabric_topology *fabric;
    int ranks;
    const fabric_analysis *analyses;
    int count;
    const fabric_health *health;
    int top; /* how many of the worst links to name */
} fabric_report;

void fabric_report_text(const fabric_report *report, FILE *out);
void fabric_report_json(const fabric_report *report, FILE *out);

/* The switches and their cables as SVG, coloured by the worst load in any pattern. */
void fabric_report_picture(const fabric_report *report, FILE *out);

/* COUNT analyses before and after a change. BASELINE says what "before" is. */
void fabric_report_change(const fabric_analysis *before, const fabric_analysis *after, int count, const char *baseline,
                          bool as_json, FILE *out);
