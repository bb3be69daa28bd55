#include "store/trained_model.h"

#include "experiment/experiment.h"
#include "formats/readers.h"
#include "store/survey.h"

namespace helmholtz {

namespace {

DataSettings settings_for(const TrainedModel& model, const LaterSource& later) {
  DataSettings settings = model.settings().data;
  LayoutSettings& layout = settings.layout;
  layout.header = later.header;
  if (later.index || layout.index != false) layout.index = later.index;
  layout.guesses = false;
  return settings;
}

}  // namespace

TrainedModel open_trained(const fs::path& run, Parameters which) {
  const fs::path path = find_run_file(run);
  const RunFile file(path);
  TrainedModel model{path, file.identity(), file.header(), file.parameters(which), {}};
  if (!model.parameters.finite())
    refuse("{} has diverged: its parameters are not finite", path.string());
  model.profile = file.profile();
  return model;
}

std::vector<fs::path> inputs_of(const TrainedModel& model, const fs::path& other) {
  const DataSettings& data = model.settings().data;
  std::vector<fs::path> files = snapshots_in(folder_of_run(model.file));
  files.insert(files.end(),
               {model.file, other, file_of(data.train), file_of(data.valid), file_of(data.test)});
  return files;
}

LaterData examples_for(const TrainedModel& model, DataLoader& loader, const LaterSource& later,
                       Draw draw) {
  return loader.later_data(settings_for(model, later), model.profile,
                           anchor_source(later.source, "."), draw);
}

DataFile read_for(const TrainedModel& model, const LaterSource& later, bool as_cells,
                  FileText* text) {
  ReadOptions options = as_cells
                            ? options_for_cells(settings_for(model, later).layout, model.profile)
                            : options_for_later(settings_for(model, later), model.profile);
  options.text = text;
  return read_data_file(later.source, options);
}

const Dataset& own_dataset(const TrainedModel& model, DataLoader& loader) {
  const Dataset& data = loader.dataset(model.settings().data, {.count = 0}, &model.profile);
  const std::vector<std::string> changes =
      data_differences(model.identity.fingerprint, data.fingerprint);
  if (!changes.empty()) refuse("since {} was trained, {}", model.file.string(), changes[0]);
  return data;
}

}  // namespace helmholtz
