#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "data/examples.h"

namespace helmholtz {

struct ReadOptions {
  std::string drop_columns;
  bool binary = false;  // refuse anything but 0 and 1, and keep bits
  size_t width = 0;     // refuse any other, unless this is 0

  // If given, it takes the rows in blocks, and all that is returned is the last block.
  std::function<void(const BitMatrix&)> take_block = {};
  size_t block_rows = 0;
};

// What every reader hands its rows to: it drops columns, checks values and stores them.
class Collector {
 public:
  explicit Collector(ReadOptions options) : options_(std::move(options)) {}

  // `names` may be empty. Returns, for each column, whether it is kept.
  const std::vector<char>& begin(size_t columns, const std::vector<std::string>& names);

  // For an array whose first axis counts the examples. Refuses at once what is too large.
  void begin_array(const std::vector<size_t>& shape);

  // `place` is "line" or "row". Values in dropped columns are not looked at.
  void add(std::span<const float> row, const char* place, size_t number);

  Examples finish();

 private:
  [[noreturn]] void refuse_value(std::span<const float> row, const char* place,
                                 size_t number) const;

  ReadOptions options_;
  std::vector<char> kept_;
  std::vector<float> kept_values_;
  Examples examples_;
};

}  // namespace helmholtz
