// Where a run's data comes from, and how it is read and prepared.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/auto.h"

namespace helmholtz {

// Names the generator where a file could stand.
constexpr std::string_view kBars = "bars";

struct BarsSettings {
  size_t size = 16;
  double bar_probability = 0.25;
  double noise_probability = 0.25;
  bool shuffle_pixels = false;

  bool operator==(const BarsSettings&) const = default;
};

enum class Binarize { none, threshold, once, afresh };

enum class Warping { none, smooth, quantiles };

// Both are 0 for examples that are no images.
struct ImageShape {
  size_t height = 0;
  size_t width = 0;

  bool operator==(const ImageShape&) const = default;
};

// A table of a square number of columns is taken for images once it is as large as 8 x 8.
inline ImageShape square_image(size_t width) {
  const auto side = size_t(std::lround(std::sqrt(width)));
  return side >= 8 && side * side == width ? ImageShape{side, side} : ImageShape{};
}

// A folder of photographs is written with a final slash, so that stored settings still say what the
// data was when it has moved.
inline bool is_photographs(std::string_view source) { return source.ends_with('/'); }

// How a table lies in its file. What is not given is inferred, or refused if it is in doubt.
struct LayoutSettings {
  std::string drop_columns;
  std::optional<bool> header;
  std::optional<bool> index;
  bool guesses = false;  // in doubt, as the runs of version 0.2 were read

  auto operator<=>(const LayoutSettings&) const = default;
};

enum class ColumnKind { binary, categorical, ordinal, real };

// What the user says of a table's columns. Each list is as for --drop-columns, or "all".
struct KindSettings {
  std::string categorical;
  std::string ordinal;
  std::string real;
  std::string gap_is_level;

  auto operator<=>(const KindSettings&) const = default;
};

// What a model takes: bits, which a table is coded in and grey data may be binarized to, or real
// numbers, which are whitened.
enum class Input { bits, reals };

struct DataSettings {
  Input input = Input::bits;
  std::string train;
  std::string valid;
  std::string test;
  std::string from;  // the run whose parameters and profile this one starts with, if any
  uint64_t seed = 0;
  double holdout = 0;  // the share of a file's rows that become the validation split
  LayoutSettings layout;
  ImageShape image;

  KindSettings kinds;
  size_t bins = 0;  // of an ordered column; 0 leaves them to the data

  Binarize binarize = Binarize::none;
  Auto<double> white;
  bool scales_each_column = false;  // in place of one white
  Auto<double> threshold = 0.0;
  BarsSettings bars;
  size_t final_examples = 0;

  size_t patch_size = 0;
  size_t patches = 0;
  size_t max_image_side = 0;  // 0 leaves photographs as they are
  Auto<size_t> dimensions;
  double contrast = 0;
  bool dequantize = false;
  Auto<Warping> warp = Warping::none;
  Auto<double> shrinkage = 0.0;

  bool operator==(const DataSettings&) const = default;
};

inline bool codes_cells(const DataSettings& data) {
  return data.input == Input::bits && data.binarize == Binarize::none;
}

inline bool is_table(std::string_view source) {
  return !source.empty() && source != kBars && !is_photographs(source);
}

inline bool gives_up_rows(const DataSettings& data) {
  return is_table(data.train) && data.valid.empty();
}

// With no validation split, a run is measured on its training rows.
inline bool has_validation(const DataSettings& data) {
  return !gives_up_rows(data) || data.holdout > 0;
}

inline bool validates_on_generator(const DataSettings& data) {
  return (data.valid.empty() ? data.train : data.valid) == kBars;
}

}  // namespace helmholtz
