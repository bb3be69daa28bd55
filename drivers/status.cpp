// How runs stand, how they came to, and following them as they go on.
#include <map>

#include "analysis/status_table.h"
#include "analysis/summary_tables.h"
#include "core/numbers.h"
#include "drivers/command.h"
#include "drivers/console.h"
#include "search/search_survey.h"

namespace helmholtz {
namespace {

Survey look_at(const fs::path& subject) {
  if (!is_search(subject)) return survey(subject, Detail::identity);
  Tournament tournament(subject);
  return survey_search(tournament, Detail::identity);
}

// It reads none of the `known` runs again.
Survey look_again(const fs::path& subject, const Survey& before, const KnownRuns& known) {
  if (!before.is_study) return look_at(subject);
  if (!is_search(subject))
    return for_readers(
        survey_study(before.folder, read_study(before.folder), Detail::identity, known));
  Tournament tournament(subject);
  return survey_search(tournament, Detail::identity, known);
}

Table history_table(const Survey& found) {
  Table table;
  for (const RunRecord& run : found.runs) {
    if (run.state == RunState::damaged || !file_exists(run.file)) continue;
    for (const RunEvent& event : RunFile(run.file).header().logbook.events) {
      Cells cells{{"time", event.time}, {"event", event.name}, {"step", event.step},
                  {"host", event.host}, {"job", event.job},    {"reason", event.reason}};
      if (found.is_study)
        cells.insert(cells.begin(),
                     {{"variant", found.study.variants[run.variant].label()}, {"seed", run.seed}});
      table.add_row(cells);
    }
  }
  return table;
}

std::string status_totals(const Survey& found) {
  double cpu = 0;
  double wall = 0;
  for (const RunRecord& run : found.runs) {
    cpu += run.cpu_seconds;
    wall += run.wall_seconds;
  }
  std::string text;
  if (wall > 0)
    text = fmt::format("Saved work took {} of processor time, in {} of wall time\n",
                       format_duration(cpu), format_duration(wall));
  if (found.is_study) text += count_states(found.runs) + '\n';
  for (const std::string& label : found.retired) text += fmt::format("Retired: {}\n", label);
  return text.empty() ? "" : '\n' + text;
}

std::string status_text(const Survey& found, Format format) {
  std::string text = format_table(status_table(found, format), format);
  if (format != Format::table) return text;
  const Table history = found.is_study ? Table() : history_table(found);
  return text + (history.rows.empty() ? "" : '\n' + format_table(history, format)) +
         status_totals(found);
}

// As many runs as fit, with those that need a look before those that have finished or not begun.
std::string status_screen(Survey found, size_t lines) {
  const std::string totals = status_totals(found);
  std::stable_partition(found.runs.begin(), found.runs.end(), [](const RunRecord& run) {
    return run.state != RunState::finished && run.state != RunState::waiting;
  });
  found.runs.resize(std::min(found.runs.size(), std::max<size_t>(lines, 6) - 5));
  return "\033[H\033[J" + format_table(status_table(found, Format::table), Format::table) + totals;
}

// For a log or a program, which is told only of the runs whose state has changed.
class StateChanges {
 public:
  std::string since_last(Survey found, Format format) {
    const std::string totals = format == Format::table ? status_totals(found) + '\n' : "";
    const bool has_header = format == Format::csv && !states_.empty();
    std::erase_if(found.runs, [&](const RunRecord& run) {
      if (run.file.empty()) return true;  // a place in a search that no trial has yet
      const auto [shown, fresh] = states_.emplace(run.file, run.state);
      return std::exchange(shown->second, run.state) == run.state && !fresh;
    });
    if (found.runs.empty()) return "";
    const std::string text = format_table(status_table(found, format), format);
    return text.substr(has_header ? text.find('\n') + 1 : 0) + totals;
  }

 private:
  std::map<std::string, RunState> states_;
};

// It looks every second, or for a large study a tenth of the time, and reads no run after its end.
void watch_status(const fs::path& subject, Format format) {
  StateChanges changes;
  KnownRuns known;
  for (Survey found;;) {
    const double start = now();
    found = look_again(subject, found, known);
    for (const RunRecord& run : found.runs) {
      if (run.stamp != 0) known.try_emplace(run.stamp, run);
    }
    const std::optional<size_t> lines = format == Format::table ? terminal_lines() : std::nullopt;
    print(lines ? status_screen(found, *lines) : changes.since_last(found, format));
    if (std::ranges::all_of(found.runs,
                            [](const RunRecord& run) { return run.state >= RunState::finished; }))
      return;
    sleep_for(std::max(1.0, 9 * (now() - start)));
  }
}

int run_status(const Arguments& arguments, const Team& /*world*/) {
  const Format format = format_in(arguments);
  if (arguments.has("watch") && arguments.has("history"))
    refuse("give --watch or --history, not both");
  if (arguments.has("watch")) {
    watch_status(arguments.subject, format);
    return kDone;
  }
  const Survey found = look_at(arguments.subject);
  print(arguments.has("history") ? format_table(history_table(found), format)
                                 : status_text(found, format));
  return kDone;
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .usage = "status DIR [--watch] [--history]",
          .purpose =
              "Shows each run's state, progress, latest or final figure and time left, and why it "
              "stopped or "
              "diverged. Safe while they run.",
          .examples = {"status runs/bars", "status runs/bars --watch",
                       "status runs/bars --history --format csv"},
          .flags = {{"watch", "", "Follows the runs until all have ended"},
                    {"history", "",
                     "Lists each run's starts and stops, with their hosts, jobs and reasons"},
                    format_flag()},
          .run = run_status,
          .needs = "a run, a study or a search"};
}

}  // namespace helmholtz
