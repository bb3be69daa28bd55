// The commands that look at runs and change none.
#include "analysis/leaderboard_tables.h"
#include "analysis/report/report.h"
#include "analysis/summary_tables.h"
#include "drivers/command.h"
#include "drivers/console.h"
#include "drivers/shipped.h"
#include "search/search_survey.h"

namespace helmholtz {
namespace {

std::vector<Flag> metric_flags() {
  return {{"metric", "[SPLIT/]NAME", "Any stored figure [the one that the runs were judged by]"},
          {"target", "X", "Counts the seeds that reach this value, and the steps that they take"}};
}

Survey results_in(const fs::path& subject, Detail detail) {
  Survey found = survey(subject, detail);
  for (const RunRecord& run : found.runs) {
    if (run.state >= RunState::damaged) note(run.remark);
  }
  return found;
}

Summary summary_of(const Survey& found, const Arguments& arguments) {
  std::optional<double> target;
  if (arguments.has("target")) target = arguments.get("target", number(-1e300, 1e300), 0);
  return summarise(found, choose_metric(found, arguments.text("metric")), target);
}

Entrant entrant_in(const fs::path& subject) {
  Entrant entrant{results_in(subject, Detail::results)};
  fs::path folder = fs::canonical(entrant.survey.folder);
  if (folder == winner_folder_in(folder.parent_path()) && is_search(folder.parent_path())) {
    folder = folder.parent_path();
    Tournament tournament(folder);
    entrant.trials = survey_search(tournament, Detail::state).runs;
    std::erase_if(entrant.trials, [](const RunRecord& run) { return run.seed != kTrialSeed; });
    if (const std::optional<Heat> winner = tournament.winner())
      entrant.choice = label_of(tournament.values_in(*winner));
  }
  entrant.name = folder.filename();
  return entrant;
}

int run_summary(const Arguments& arguments, const Team& /*world*/) {
  const Format format = arguments.get(
      "format", choice<Format>({"table", "csv", "json", "markdown", "latex"}), Format::table);
  if (arguments.subjects.size() == 1 && !arguments.has("by")) {
    print(format_summary(summary_of(results_in(arguments.subject, Detail::history), arguments),
                         format));
    return kDone;
  }
  if (arguments.has("target")) refuse("--target takes one study, without --by");
  std::vector<Entrant> entrants;
  std::set<fs::path> folders;
  for (const std::string& subject : arguments.subjects) {
    entrants.push_back(entrant_in(subject));
    if (!folders.insert(fs::canonical(entrants.back().survey.folder)).second)
      refuse("{} is named twice", subject);
  }
  const std::vector<std::string> by =
      arguments.has("by") ? split(arguments.text("by"), "/") : std::vector<std::string>();
  print(format_leaderboard(make_leaderboard(entrants, by, arguments.text("metric")), format));
  return kDone;
}

// Before a search has its winner, there are only its trials to show.
fs::path report_on_search(const Arguments& arguments) {
  Tournament tournament(arguments.subject);
  if (!tournament.winner() || !is_study(winner_folder_in(tournament.folder)))
    return write_search_report(tournament, nullptr, nullptr);
  const Survey replicates = results_in(arguments.subject, Detail::history);
  const Summary summary = summary_of(replicates, arguments);
  return write_search_report(tournament, &replicates, &summary);
}

fs::path report_on_runs(const Arguments& arguments) {
  const Survey found = results_in(arguments.subject, Detail::history);
  return write_report(found, summary_of(found, arguments));
}

int run_report(const Arguments& arguments, const Team& /*world*/) {
  const fs::path page =
      (is_search(arguments.subject) ? report_on_search : report_on_runs)(arguments);
  print(fmt::format("Wrote {}\n", page.string()));
  return kDone;
}

int run_settings(const Arguments& arguments, const Team& /*world*/) {
  const auto shipped = shipped_experiments().find(arguments.subject);
  if (arguments.subject.empty()) {
    Table table;
    for (const auto& [name, text] : shipped_experiments()) {
      table.add_row(
          {{"experiment", name}, {"purpose", std::string(trim(text.substr(1, text.find('\n'))))}});
    }
    print(format_table(table, Format::table));
  } else if (shipped != shipped_experiments().end() &&
             !fs::exists(run_file_in(arguments.subject))) {
    print(shipped->second);
  } else {
    print(format_ini(
        {.given = describe(RunFile(find_run_file(arguments.subject)).identity().settings)}));
  }
  return kDone;
}

}  // namespace

Command summary_command() {
  return {.name = "summary",
          .usage = "summary DIR... [--by NAME] [--metric NAME] [--target X]",
          .purpose =
              "Gives statistics over the seeds of each variant, and compares the variants. With "
              "--by, it takes the best variant on validation for each value, and reports it on "
              "test data. Several studies become a column for each data set.",
          .examples = {"summary runs/bars",
                       "summary runs/rates --metric valid/log_likelihood --target -95",
                       "summary runs/dna runs/adult --by algorithm --format latex"},
          .flags = {{"by", "NAME[/...]", "The settings by which variants are grouped"},
                    metric_flags()[0],
                    metric_flags()[1],
                    {"format", "table|csv|json|markdown|latex", format_flag().help}},
          .run = run_summary,
          .needs = "a run or a study",
          .takes_several = true};
}

Command report_command() {
  return {.name = "report",
          .usage = "report DIR",
          .purpose =
              "Writes DIR/report.html, one self-contained page on a run, a study or a search, "
              "finished or not. "
              "Its figures and their numbers also go to DIR/figures.",
          .examples = {"report runs/bars"},
          .flags = metric_flags(),
          .run = run_report,
          .needs = "a run or a study"};
}

Command settings_command() {
  return {.name = "settings",
          .usage = "settings [RUN|EXPERIMENT]",
          .purpose =
              "Prints a run's settings as an .ini file that repeats it, or a shipped experiment. "
              "By itself "
              "it lists the shipped experiments.",
          .examples = {"settings runs/table > again.ini", "settings bars"},
          .flags = {},
          .run = run_settings};
}

}  // namespace helmholtz
