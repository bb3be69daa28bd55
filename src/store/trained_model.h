#pragma once

#include "data/data_loader.h"
#include "store/run_file.h"

namespace helmholtz {

// What the commands that use a run need of it.
struct TrainedModel {
  fs::path file;
  RunIdentity identity;
  RunHeader header;
  State parameters;
  Profile profile;

  const Settings& settings() const { return identity.settings; }
  const Family& family() const { return *settings().family; }
  Fitted fitted() const { return {settings(), profile, parameters}; }
  uint32_t checksum() const { return checksum_of(parameters); }
};

// `run` is a run's folder, its run.h5 or a snapshot. Refuses parameters that are not finite.
TrainedModel open_trained(const fs::path& run, Parameters which);

// The run's own files and its data, which no output may replace, and `other`.
std::vector<fs::path> inputs_of(const TrainedModel& model, const fs::path& other = {});

// A source of data for a trained model, with what the user says of its layout.
struct LaterSource {
  std::string source;
  std::optional<bool> header = {};
  std::optional<bool> index = {};
};

// As the model takes them: held to its schema, and binarized or whitened like its training data.
LaterData examples_for(const TrainedModel& model, DataLoader& loader, const LaterSource& later,
                       Draw draw = Draw::now);

// The file itself, held to the schema. With `as_cells` it has cells even if they are all bits.
DataFile read_for(const TrainedModel& model, const LaterSource& later, bool as_cells,
                  FileText* text);

// The data that the run was validated and tested on, with a sample of its training rows. Refuses if
// that has changed since.
const Dataset& own_dataset(const TrainedModel& model, DataLoader& loader);

}  // namespace helmholtz
