#pragma once

#include "analysis/report/page.h"
#include "analysis/summary.h"
#include "search/tournament.h"
#include "store/trained_model.h"

namespace helmholtz {

// Writes report.html in the survey's folder, and returns its path. The survey needs histories.
fs::path write_report(const Survey& survey, const Summary& summary);

// The same for a search, with its winner's replicates. Both are null while it has none.
fs::path write_search_report(Tournament& tournament, const Survey* replicates,
                             const Summary* summary);

std::string axis_title(const Figure& figure);
constexpr size_t kMostRows = 40;  // of a chart

std::string the_answer(const Survey& survey, const Summary& summary);
std::string the_answer(Tournament& tournament, const Survey& heats);

// The sections, in the order of the page.
void add_search(Page& page, Tournament& tournament, const Survey& heats);
void add_outcome(Page& page, const Survey& survey, const Summary& summary);
void add_troubles(Page& page, Survey troubled);  // within the outcome
void add_sweep_effects(Page& page, const Survey& survey, const Summary& summary);
void add_time_and_quality(Page& page, const Survey& survey, const Summary& summary);

// Returns the first layer's live units, most active first.
std::vector<size_t> add_portrait(Page& page, const TrainedModel& model);
// Within the portrait of a model of real numbers. Its data must be at hand.
void add_histograms(Page& page, const TrainedModel& model);
void add_column_charts(Page& page, const TrainedModel& model);  // the same for a Helmholtz machine
void add_development(Page& page, const TrainedModel& model, const std::vector<size_t>& live);
void add_agreement(Page& page, const TrainedModel& model, const std::vector<size_t>& live,
                   std::span<const RunRecord> runs);

}  // namespace helmholtz
