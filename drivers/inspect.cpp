// The commands that only read.
#include "analysis/summary_tables.h"
#include "drivers/command.h"
#include "drivers/console.h"
#include "drivers/shipped.h"

namespace helmholtz {
namespace {

int run_status(const Arguments& arguments, const Team& /*world*/) {
  const Format format = format_in(arguments);
  const Survey found = survey(arguments.subject, Detail::state);
  print(format_table(status_table(found, format), format));
  if (format == Format::table && found.is_study)
    print(fmt::format("\n{}\n", count_states(found.runs)));
  return kDone;
}

int run_summary(const Arguments& arguments, const Team& /*world*/) {
  const Format format = format_in(arguments);
  std::optional<double> target;
  if (arguments.has("target")) target = arguments.get("target", number(-1e300, 1e300), 0);
  const Survey found = survey(arguments.subject, Detail::history);
  print(format_summary(summarise(found, choose_metric(found, arguments.text("metric")), target),
                       format));
  for (const RunRecord& run : found.runs) {
    if (run.state == RunState::damaged) note(run.remark);
  }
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

Command status_command() {
  return {.name = "status",
          .usage = "status DIR",
          .purpose =
              "Shows each run's state, progress, latest figure and time left. Safe while they run.",
          .examples = {"status runs/bars", "status runs/bars --format csv"},
          .flags = {format_flag()},
          .run = run_status,
          .needs = "a run or a study"};
}

Command summary_command() {
  return {.name = "summary",
          .usage = "summary DIR [--metric NAME] [--target X]",
          .purpose = "Gives statistics over the seeds of each variant, and compares the variants.",
          .examples = {"summary runs/bars",
                       "summary runs/rates --metric valid/log_likelihood --target -95"},
          .flags = {{"metric", "[SPLIT/]NAME",
                     "Any stored figure [the one that the runs were judged by]"},
                    {"target", "X",
                     "Counts the seeds that reach this value, and the steps that they take"},
                    format_flag()},
          .run = run_summary,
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
