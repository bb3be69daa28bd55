#pragma once

#include <functional>
#include <limits>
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

  // A header that has these names in another order is followed.
  std::vector<std::string> columns = {};
  bool precise = false;  // refuse a column whose differences are lost in single precision
};

// What every reader hands its rows to: it drops columns, checks values and stores them.
class Collector {
 public:
  explicit Collector(ReadOptions options) : options_(std::move(options)) {}

  // `names` may be empty. Returns, for each column, whether it is kept.
  const std::vector<char>& begin(size_t columns, const std::vector<std::string>& names);

  // For an array whose first axis counts the examples. Refuses at once what is too large.
  void begin_array(const std::vector<size_t>& shape);

  // These take whole rows, one after another. `place` is "line" or "row", and `number` that of the
  // first. Values in dropped columns are not looked at.
  void add(std::span<const uint8_t> rows, const char* place, size_t number);
  void add(std::span<const float> rows, const char* place, size_t number);
  void add(std::span<const double> rows, const char* place, size_t number);

  // Whether numbers that have more digits than a float must be added as doubles.
  bool wants_doubles() const { return options_.precise; }

  Examples finish();

 private:
  struct Extent {
    double least = std::numeric_limits<double>::infinity();
    double most = -std::numeric_limits<double>::infinity();
    double rounding = 0;
  };

  void follow_names(const std::vector<std::string>& names);
  bool store(ConstView rows);
  template <class T>
  bool store_bits(std::span<const T> rows);
  [[noreturn]] void refuse_value(std::span<const float> rows, const char* place,
                                 size_t number) const;

  ReadOptions options_;
  std::vector<char> kept_;
  std::vector<size_t> sources_;  // for each column of the result, that of the file
  bool as_they_come_ = true;
  std::vector<Extent> extents_;  // for each column of the file
  std::vector<float> rounded_;
  std::vector<float> chosen_;
  std::vector<Word> packed_;
  Examples examples_;
};

}  // namespace helmholtz
