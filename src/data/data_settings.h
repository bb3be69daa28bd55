#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace helmholtz {

// Names the generator where a file could stand.
constexpr std::string_view kBars = "bars";

struct BarsSettings {
  size_t size = 16;
  double bar_probability = 0.25;
  double noise_probability = 0.25;
  bool shuffle_pixels = false;
};

enum class Binarize { none, threshold, once, afresh };

// Both are 0 for examples that are no images.
struct ImageShape {
  size_t height = 0;
  size_t width = 0;
};

// A folder of photographs is written with a final slash, so that stored settings still say what the
// data was when it has moved.
inline bool is_photographs(std::string_view source) { return source.ends_with('/'); }

// A zero stands for a value that is still to be taken from the data.
struct DataSettings {
  std::string train;
  std::string valid;
  std::string test;
  uint64_t seed = 0;
  std::string drop_columns;
  ImageShape image;

  Binarize binarize = Binarize::none;
  double white = 0;
  double threshold = 0;  // not a number while it is still to be taken from the data
  BarsSettings bars;
  size_t final_examples = 0;

  size_t patch_size = 0;
  size_t patches = 0;
  size_t max_image_side = 0;  // 0 leaves photographs as they are
  size_t dimensions = 0;
  double contrast = 0;
};

inline bool validates_on_generator(const DataSettings& data) {
  return (data.valid.empty() ? data.train : data.valid) == kBars;
}

}  // namespace helmholtz
