// The commands that look at runs and change none.
#include "analysis/report/report.h"
#include "analysis/summary_tables.h"
#include "drivers/command.h"
#include "drivers/console.h"
#include "drivers/shipped.h"

namespace helmholtz {
namespace {

std::vector<Flag> metric_flags() {
  return {{"metric", "[SPLIT/]NAME", "Any stored figure [the one that the runs were judged by]"},
          {"target", "X", "Counts the seeds that reach this value, and the steps that they take"}};
}

Summary summary_of(const Survey& found, const Arguments& arguments) {
  std::optional<double> target;
  if (arguments.has("target")) target = arguments.get("target", number(-1e300, 1e300), 0);
  for (const RunRecord& run : found.runs) {
    if (run.state >= RunState::damaged) note(run.remark);
  }
  return summarise(found, choose_metric(found, arguments.text("metric")), target);
}

int run_summary(const Arguments& arguments, const Team& /*world*/) {
  const Format format = format_in(arguments);
  print(format_summary(summary_of(survey(arguments.subject, Detail::history), arguments), format));
  return kDone;
}

int run_report(const Arguments& arguments, const Team& /*world*/) {
  const Survey found = survey(arguments.subject, Detail::history);
  print(fmt::format("Wrote {}\n", write_report(found, summary_of(found, arguments)).string()));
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
          .usage = "summary DIR [--metric NAME] [--target X]",
          .purpose = "Gives statistics over the seeds of each variant, and compares the variants.",
          .examples = {"summary runs/bars",
                       "summary runs/rates --metric valid/log_likelihood --target -95"},
          .flags = {metric_flags()[0], metric_flags()[1], format_flag()},
          .run = run_summary,
          .needs = "a run or a study"};
}

Command report_command() {
  return {
      .name = "report",
      .usage = "report DIR",
      .purpose =
          "Writes DIR/report.html, one self-contained page on a run or a study, finished or not. "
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
