#include "analysis/report/report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "analysis/summary_tables.h"
#include "core/numbers.h"
#include "core/text.h"
#include "experiment/experiment.h"
#include "search/search_survey.h"

namespace helmholtz {
namespace {

// The best variant's runs, from the median one outwards, and then any other that has parameters.
std::vector<const RunRecord*> candidates(const Survey& survey, const Summary& summary) {
  std::vector<const RunRecord*> runs;
  for (const size_t variant : summary.selection.ranking) {
    const auto distance = [&](const RunRecord* run) {
      const double gap =
          std::abs(summary.metric.of(*run) - summary.variants[variant].values.median.value);
      return std::pair(std::isnan(gap) ? INFINITY : gap, ~run->progress.done);
    };
    const auto first = ptrdiff_t(runs.size());
    for (const RunRecord& run : survey.runs_of(variant)) {
      if (run.state <= RunState::finished && fs::exists(run.file)) runs.push_back(&run);
    }
    std::ranges::stable_sort(runs.begin() + first, runs.end(), {}, distance);
  }
  return runs;
}

void add_closer_look(Page& page, const Survey& survey, const Summary& summary) {
  for (const RunRecord* run : candidates(survey, summary)) {
    TrainedModel model;
    try {
      model = open_trained(run->file, Parameters::best);
    } catch (const InputError& error) {
      page.paragraph(error.what());
      continue;
    }
    if (model.family().pictures == nullptr) return;
    page.heading("What the network learned");
    if (survey.runs.size() > 1) {
      const bool several = summary.variants.size() > 1;
      page.paragraph(
          fmt::format("This is seed {}{}, the nearest to the median.", run->seed,
                      several ? " of the variant " + summary.variants[run->variant].label : ""));
    }
    const std::vector<size_t> live = add_portrait(page, model);
    if (live.empty()) return;
    add_development(page, model, live);
    add_agreement(page, model, live, survey.runs_of(run->variant));
    return;
  }
}

void add_provenance(Page& page, const Survey& survey) {
  page.heading("Settings, data and provenance");
  std::map<std::string, size_t> platforms;
  std::optional<RunIdentity> example;
  for (const RunRecord& run : survey.runs) {
    try {
      const RunIdentity identity = RunFile(run.file).identity();
      for (const std::string& line : identity.platforms)
        ++platforms[std::string(trim(line.substr(line.find(':') + 1)))];
      if (!example) example = identity;
    } catch (const InputError&) {
      continue;  // the top of the page has named it
    }
  }
  const StudyVariant& first = survey.study.variants[0];
  Experiment shown{describe(example ? example->settings : first.settings),
                   {},
                   survey.is_study ? format_ranges(survey.study.seeds) : ""};
  if (survey.is_study) shown.given.erase("seed");
  for (const auto& [name, value] : first.swept) shown.given[name] = "(swept)";
  page.listing(format_ini(shown));
  Table data;
  for (const std::string& part : split(first.fingerprint, " ")) {
    const std::vector<std::string> halves = split(part, "=");
    if (halves.back() != "none")
      data.add_row({{"option", "--" + halves[0]},
                    {"source", shown.given[halves[0]]},
                    {"rows x columns - checksum", halves.back()}});
  }
  page.table("The data", data);
  if (example && !example->parent.checksum.empty())
    page.paragraph(fmt::format("{} started from the parameters of {}, which had taken {}.",
                               survey.is_study ? "The first run" : "The run",
                               example->settings.data.from, counted(example->parent.step, "step")));
  Table made_by;
  for (const auto& [platform, runs] : platforms)
    made_by.add_row(
        {{"version, build, instruction set and BLAS kernel", platform}, {"runs", runs}});
  if (!platforms.empty()) page.table("What made the runs", made_by);
}

Page page_for(const char* kind, const fs::path& folder) {
  return Page(fmt::format("{} {}", kind,
                          fs::weakly_canonical(fs::absolute(folder) / "report.html")
                              .parent_path()
                              .filename()
                              .string()));
}

void add_runs(Page& page, const Survey& survey, const Summary& summary) {
  add_outcome(page, survey, summary);
  if (summary.variants.size() > 1 && summary.metric.can_compare_all()) {
    add_sweep_effects(page, survey, summary);
    add_time_and_quality(page, survey, summary);
  }
  add_closer_look(page, survey, summary);
  add_provenance(page, survey);
}

}  // namespace

fs::path write_report(const Survey& survey, const Summary& summary) {
  Page page = page_for(survey.is_study ? "Study" : "Run", survey.folder);
  page.answer(the_answer(survey, summary));
  add_runs(page, survey, summary);
  return page.save(survey.folder);
}

fs::path write_search_report(Tournament& tournament, const Survey* replicates,
                             const Summary* summary) {
  Page page = page_for("Search", tournament.folder);
  const Survey heats = survey_search(tournament, Detail::results);
  page.answer(the_answer(tournament, heats) +
              (replicates != nullptr ? ' ' + the_answer(*replicates, *summary) : ""));
  add_search(page, tournament, heats);
  if (replicates != nullptr) add_runs(page, *replicates, *summary);
  return page.save(tournament.folder);
}

}  // namespace helmholtz
