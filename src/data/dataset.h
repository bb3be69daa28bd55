#pragma once

#include <string>
#include <vector>

#include "data/profile.h"

namespace helmholtz {

// The shards of a run that one rank carries.
struct ShardRange {
  size_t first = 0;
  size_t count = 1;
  size_t total = 1;

  bool operator==(const ShardRange&) const = default;
  bool is_whole() const { return total == 1 && count == 1; }
};

// A run's data as one rank holds it. Only `shards` differs between ranks.
struct Dataset {
  DataSettings settings;  // with every value that depends on the data filled in
  size_t width = 0;       // of an example in its file
  Profile profile;
  std::string fingerprint;

  ShardRange range;
  std::vector<Examples> shards;
  Examples valid;   // without a validation split, some of the training rows
  Examples test;    // may be empty
  Examples sample;  // the first training rows, which all ranks have
};

// A seeded order of a file's rows, since files are often sorted by class: first those that it gives
// up for validation, then the others.
struct RowSplit {
  std::vector<uint32_t> valid;
  std::vector<uint32_t> train;
};
RowSplit split_rows(size_t rows, double holdout, uint64_t data_seed);

// For each shard of the range, its part of the `rows`: shard s takes every total-th, from the s-th.
std::vector<std::vector<uint32_t>> deal_rows(std::span<const uint32_t> rows, ShardRange range);
std::vector<Examples> deal_shards(Examples train, ShardRange range);

}  // namespace helmholtz
