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

  // The entropy of an image in bits, below which no model's mean cost can be.
  double optimum() const;

  // Each pixel's probability.
  std::vector<double> means() const {
    return std::vector(width(),
                       1 - (1 - settings_.bar_probability) * (1 - settings_.noise_probability));
  }

  void draw(Stream& stream, Word* image);

  // Example i is the same whatever the count. If `noiseless` is given it gets the bars alone.
  Examples examples(size_t count, Purpose purpose, BitMatrix* noiseless = nullptr);

 private:
  double joint_entropy() const;
  void paint_bars(Word* image) const;

  BarsSettings settings_;
  uint64_t data_seed_;
  BitMatrix bars_;
  Floats uniforms_;
  bool vertical_ = false;  // these two describe the latest image
  Word chosen_ = 0;
};

}  // namespace helmholtz
