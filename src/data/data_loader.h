#pragma once

#include <list>
#include <string>
#include <utility>

#include "data/data_file.h"
#include "data/preparation.h"

namespace helmholtz {

// Data for a trained model, prepared like its own.
struct LaterData {
  Examples examples;
  std::string fingerprint;  // of the rows as they were read
};

// From settings to data that a model can use. It reads each file once, however many runs use it.
class DataLoader {
 public:
  // Valid until the next call. A `stored` profile's whitening or coding is used in place of a new
  // fit, which could differ from one processor or version to another.
  const Dataset& dataset(const DataSettings& given, ShardRange range,
                         const Profile* stored = nullptr);

  LaterData later_data(const DataSettings& trained, const Profile& profile,
                       const std::string& source, Draw draw = Draw::now);

  // A line for each file that was read since the last call: what was taken, and what was not.
  std::vector<std::string> take_accounts() { return std::exchange(accounts_, {}); }

  // If no other run is to come, this leaves only the latest dataset, and so only this rank's rows.
  void finish_loading() {
    if (serves_one_run) files_.clear();
  }

  bool serves_one_run = false;

 private:
  struct Source : DataFile {
    Examples held_out;  // of photographs
    std::string fingerprint;
  };

  // Equal readings give equal rows. For a table, `settings` has only what reading it goes by.
  struct Reading {
    std::string source;
    DataSettings settings;
    Split split;
    Schema schema;
    bool as_cells;

    bool operator==(const Reading&) const = default;
  };

  static Source read_source(const DataSettings& data, const std::string& source, Split split,
                            const ReadOptions& options);
  const Source& read(const DataSettings& settings, const std::string& source, Split split,
                     const Profile& profile);
  const Source& load_training_rows(const DataSettings& settings, Dataset& data);

  std::list<std::pair<Reading, Source>> files_;
  std::vector<std::string> accounts_;
  std::optional<DataSettings> latest_given_;
  bool latest_was_stored_ = false;  // its whitening or coding
  Dataset latest_;
};

// How a run reads any file but its first.
ReadOptions options_for_later(const DataSettings& settings, const Profile& profile);
ReadOptions options_for_cells(const LayoutSettings& layout,
                              const Profile& profile);  // even if all are bits

// A run's fingerprint has a part for each split, as in "data=4x3-f92002ae valid=none test=none".
std::string fingerprint_part(const std::string& fingerprint, const std::string& option);

// "--valid holds other data than before", for each split that differs.
std::vector<std::string> data_differences(const std::string& before, const std::string& after);

}  // namespace helmholtz
