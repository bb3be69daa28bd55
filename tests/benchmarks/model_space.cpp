// Writes a run's training and validation rows as its model sees them, so that a baseline can be
// fitted to the same numbers.
//
// usage: model_space RUN TRAIN.npy VALID.npy
#include "data/array_file.h"
#include "store/trained_model.h"

int main(int count, char** words) {
  using namespace helmholtz;
  if (count != 4) return 2;
  const TrainedModel model = open_trained(words[1], Parameters::best);
  DataLoader loader;
  const Dataset& data = loader.dataset(model.settings().data, {}, &model.profile);
  const auto write = [](const char* path, const Examples& rows) {
    write_array(path, {"rows", rows.count(), rows.width()}, [&] { return rows; });
  };
  write(words[2], data.shards[0]);
  write(words[3], data.valid);
}
