#include "store/logbook.h"

#include "core/error.h"
#include "core/numbers.h"
#include "core/text.h"

namespace helmholtz {

void Logbook::add(RunEvent event) {
  constexpr size_t kMostEvents = 101;
  events.push_back(std::move(event));
  if (events.size() > kMostEvents) events.erase(events.begin() + 1);
}

void write_logbook(const hdf5::Node& root, const Logbook& logbook) {
  std::string lines;
  for (const RunEvent& event : logbook.events) {
    lines += fmt::format("{}|{}|{}|{}|{}|{}\n", event.time, event.name, event.step, event.host,
                         event.job, event.reason);
  }
  root.set("history", lines);
  root.set_number("cpu_seconds", logbook.cpu_seconds);
  root.set_number("wall_seconds", logbook.wall_seconds);
}

Logbook read_logbook(const hdf5::Node& root) {
  if (!root.has_attribute("history")) return {};
  Logbook logbook{{}, root.number("cpu_seconds"), root.number("wall_seconds")};
  for (const std::string& line : split(root.text("history"), "\n")) {
    const std::vector<std::string> fields = split(line, "|");
    if (fields.size() < 6) continue;
    logbook.events.push_back(
        {fields[0], fields[1], parse_count(fields[2]), fields[3], fields[4], fields[5]});
  }
  return logbook;
}

}  // namespace helmholtz
