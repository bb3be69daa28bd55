#include "run/journal.h"

#include <fmt/chrono.h>

#include <array>
#include <numeric>

#include "core/host.h"
#include "core/text.h"

namespace helmholtz {
namespace {

RunEvent event_here(std::string_view name, uint64_t step, const std::string& reason) {
  return {fmt::format("{:%FT%TZ}", fmt::gmtime(time_t(calendar_time()))),
          std::string(name),
          step,
          host_name(),
          job_name(),
          reason};
}

}  // namespace

void Journal::look_for_dead_holder(const fs::path& run_file) {
  dead_ = find_holder(run_file);
  if (dead_ && dead_->alive) dead_.reset();
}

// A start that did not come to an end could not say so itself.
void Journal::start(Logbook earlier, uint64_t step) {
  logbook_ = std::move(earlier);
  if (dead_) {
    RunEvent event =
        event_here("killed", std::max(step, dead_->progress.done), "its lease was found abandoned");
    std::tie(event.host, event.job) = std::tie(dead_->host, dead_->job);
    logbook_.add(event);
  } else if (!logbook_.events.empty() && logbook_.events.back().name == "started") {
    RunEvent event = event_here("failed", step, "it left without saving; its log has the error");
    std::tie(event.host, event.job) =
        std::tie(logbook_.events.back().host, logbook_.events.back().job);
    logbook_.add(event);
  }
  logbook_.add(event_here("started", step, "on " + counted(team_.size(), "rank")));
}

Logbook Journal::logbook_at(Status status, uint64_t step, const std::string& reason) const {
  Logbook logbook = logbook_;
  const std::vector<double> by_rank = team_.gather(std::array{began_.cpu_seconds()});
  logbook.cpu_seconds += std::reduce(by_rank.begin(), by_rank.end());
  logbook.wall_seconds += began_.wall_seconds();
  if (status != Status::running) logbook.add(event_here(name_of(status), step, reason));
  return logbook;
}

std::string first_non_finite(const State& state) {
  const std::span<const float> values = state.values();
  for (size_t shift = 0; shift < values.size();
       shift += std::max<size_t>(state.moment_distance(), 1)) {
    for (const Array& array : state.arrays()) {
      const size_t size = state[array.name].with_padding().size();
      if (array.offset + shift + size <= values.size() &&
          !all_finite(values.subspan(array.offset + shift, size)))
        return (shift > 0 ? "a moment of " : "") + array.name;
    }
  }
  return "";
}

}  // namespace helmholtz
