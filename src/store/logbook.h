// What has happened to a run, and what it has cost. No result depends on either.
#pragma once

#include <string>
#include <vector>

#include "formats/hdf5.h"

namespace helmholtz {

struct RunEvent {
  std::string time;  // in UTC, by its host's clock
  std::string name;  // started, stopped, killed, failed, finished or diverged
  uint64_t step = 0;
  std::string host;
  std::string job;  // SLURM's, if any
  std::string reason;
};

struct Logbook {
  std::vector<RunEvent> events;  // the first, and the latest hundred
  double cpu_seconds = 0;        // of all ranks
  double wall_seconds = 0;

  void add(RunEvent event);
  std::string last_reason() const { return events.empty() ? "" : events.back().reason; }
};

// As attributes of a run file's root. That of an older file is empty.
void write_logbook(const hdf5::Node& root, const Logbook& logbook);
Logbook read_logbook(const hdf5::Node& root);

}  // namespace helmholtz
