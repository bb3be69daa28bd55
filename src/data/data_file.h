// From a file of any format to its examples: columns are chosen, and values checked and stored.
#pragma once

#include <functional>
#include <string>

#include "data/examples.h"
#include "data/schema.h"

namespace helmholtz {

struct ReadOptions {
  LayoutSettings layout = {};
  const Schema* schema = nullptr;  // that a later file is held to; null for a training file
  bool binary = false;             // refuse anything but 0 and 1, and keep bits
  bool precise = false;            // refuse a column whose differences are lost in single precision

  // If given, it takes the rows in blocks, and all that is returned is the last block.
  std::function<void(const BitMatrix&)> take_block = {};
  size_t block_rows = 0;
};

struct DataFile {
  Examples rows;
  Schema schema;        // of a training file
  std::string account;  // one line on what was taken and what was passed over
};

// `source` is FILE or FILE:NAME. A refusal names it.
DataFile read_data_file(const std::string& source, const ReadOptions& options);

// Rows that are in memory, one after another, checked and stored as a file's would be.
Examples check_rows(std::span<const float> values, size_t width, bool binary);

}  // namespace helmholtz
