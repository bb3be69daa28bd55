// The noisy bars task: an orientation, bars of that orientation, and pixels turned on by noise.
#pragma once

#include "data/examples.h"
#include "math/random.h"

namespace helmholtz {

class BarsGenerator {
 public:
  BarsGenerator(const BarsSettings& settings, uint64_t data_seed);

  size_t size() const { return settings_.size; }
  size_t width() const { return size() * size(); }

  // The pixels of each bar: the horizontal ones, then the vertical ones.
  ConstBits bars() const { return bars_; }

  // The bits that the generator spends on an image, on average.
  double optimum() const;

  void draw(Stream& stream, Word* image);

  // Example i is the same whatever the count. If `noiseless` is given it gets the bars alone.
  Examples examples(size_t count, Purpose purpose, BitMatrix* noiseless = nullptr);

 private:
  void paint_bars(Word* image) const;

  BarsSettings settings_;
  uint64_t data_seed_;
  BitMatrix bars_;
  Floats uniforms_;
  bool vertical_ = false;  // these two describe the latest image
  Word chosen_ = 0;
};

}  // namespace helmholtz
