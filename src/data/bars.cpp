#include "data/bars.h"

#include <cmath>
#include <numeric>

#include "math/units.h"

namespace helmholtz {
namespace {

// Of `on` successes in `trials`, in bits.
double cost(double on, double trials, double probability) {
  return -(on > 0 ? on * std::log2(probability) : 0) -
         (on < trials ? (trials - on) * std::log2(1 - probability) : 0);
}

}  // namespace

BarsGenerator::BarsGenerator(const BarsSettings& settings, uint64_t data_seed)
    : settings_(settings),
      data_seed_(data_seed),
      bars_(2 * size(), width()),
      uniforms_(padded(width()) + padded(size() + 1)) {
  std::vector<uint32_t> place(width());
  std::iota(place.begin(), place.end(), 0);
  if (settings.shuffle_pixels)
    place = permutation(width(), {data_seed, Purpose::pixel_order, 0, 0});
  for (size_t pixel = 0; pixel < width(); ++pixel) {
    set_bit(bars_[pixel / size()], place[pixel]);
    set_bit(bars_[size() + pixel % size()], place[pixel]);
  }
}

double BarsGenerator::optimum() const {
  const auto bars = double(size());
  const double uncovered = double(width()) * (1 - settings_.bar_probability);
  return 1 + cost(bars * settings_.bar_probability, bars, settings_.bar_probability) +
         cost(uncovered * settings_.noise_probability, uncovered, settings_.noise_probability);
}

void BarsGenerator::paint_bars(Word* image) const {
  const ConstBits bars = bars_.view().slice(vertical_ ? size() : 0, size());
  for_each_one({&chosen_, 1}, [&](size_t bar) {
    for (size_t w = 0; w < bars.stride; ++w) image[w] |= bars[bar][w];
  });
}

void BarsGenerator::draw(Stream& stream, Word* image) {
  stream.fill_uniform(uniforms_);
  const float* choices = &uniforms_[padded(width())];
  pack_at_most({uniforms_.data(), width()}, float(settings_.noise_probability), image);
  pack_at_most({choices, size()}, float(settings_.bar_probability), &chosen_);
  vertical_ = choices[size()] <= 0.5F;
  paint_bars(image);
}

Examples BarsGenerator::examples(size_t count, Purpose purpose, BitMatrix* noiseless) {
  Examples result;
  result.bits.reshape(count, width());
  result.image = {size(), size()};
  if (noiseless != nullptr) *noiseless = BitMatrix(count, width());
  const double mean_cost = optimum();
  for (size_t r = 0; r < count; ++r) {
    Stream stream(data_seed_, purpose, 0, r);
    draw(stream, result.bits[r]);
    if (noiseless != nullptr) paint_bars((*noiseless)[r]);
    const double bars = std::popcount(chosen_);
    const double covered = bars * double(size());
    double on = 0;
    for (const Word word : result.bits.view().row(r)) on += std::popcount(word);
    result.luck.push_back(float(
        1 + cost(bars, double(size()), settings_.bar_probability) +
        cost(on - covered, double(width()) - covered, settings_.noise_probability) - mean_cost));
  }
  return result;
}

}  // namespace helmholtz
