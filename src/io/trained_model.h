#pragma once

#include "io/data_loader.h"
#include "io/run_file.h"

namespace helmholtz {

// What the commands that use a run need of it.
struct TrainedModel {
  fs::path file;
  RunIdentity identity;
  RunHeader header;
  State parameters;

  const Settings& settings() const { return identity.settings; }
  bool is_energy() const { return settings().model.family == Family::energy; }
  uint32_t checksum() const { return helmholtz::checksum(bytes_of(parameters.packed())); }
};

// `run` is a run's folder, its run.h5 or a snapshot. Refuses parameters that are not finite.
TrainedModel open_trained(const fs::path& run, Parameters which);

// The run's own files and its data, which no output may replace, and `other`.
std::vector<fs::path> inputs_of(const TrainedModel& model, const fs::path& other = {});

// As the model takes them: binarized or whitened like its training data.
Examples examples_for(const TrainedModel& model, DataLoader& loader, const std::string& source);

// The data that the run was trained and validated on. Refuses if that has changed since.
const Dataset& own_dataset(const TrainedModel& model, DataLoader& loader);

}  // namespace helmholtz
