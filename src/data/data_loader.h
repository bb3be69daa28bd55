#pragma once

#include <map>
#include <string>

#include "data/dataset.h"
#include "settings/settings.h"

namespace helmholtz {

// From settings to data that a model can use. It reads each file once, however many runs use it.
class DataLoader {
 public:
  // Valid until the next call. A `whitening` that is given is used in place of a new fit, whose
  // axes could differ from one processor to another.
  const Dataset& dataset(const Settings& given, ShardRange range,
                         const Whitening* whitening = nullptr);

  // Further data for a trained model, made like its own, of which `like` has only the description.
  Examples examples(const Settings& trained, const Dataset& like, const std::string& source);

  // If no other run is to come, this leaves only the latest dataset, and so only this rank's rows.
  void finish_loading() {
    if (serves_one_run) files_.clear();
  }

  bool serves_one_run = false;

 private:
  enum class Split : uint32_t { train, valid, test };
  struct Source {
    Examples rows;
    Examples held_out;  // of photographs
    std::string fingerprint;
  };

  const Source& read(const Settings& settings, const std::string& source, Split split,
                     const Dataset& like);
  void load_training_rows(Settings& settings, Dataset& data);

  std::map<std::string, Source> files_;
  std::string latest_key_;
  Dataset latest_;
};

// With everything that was left to the data filled in.
Settings settle(Settings settings, const Dataset& data);

std::string fingerprint_of(const Examples& examples);

// "--valid holds other data than before", for each split that differs.
std::vector<std::string> data_differences(const std::string& before, const std::string& after);

}  // namespace helmholtz
