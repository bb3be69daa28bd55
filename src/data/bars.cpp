#include "data/bars.h"

#include <cmath>
#include <numeric>

#include "math/packing.h"

namespace helmholtz {
namespace {

// Of `on` successes in `trials`, in bits.
double cost(double on, double trials, double probability) {
  return -(on > 0 ? on * std::log2(probability) : 0) -
         (on < trials ? (trials - on) * std::log2(1 - probability) : 0);
}

double choose(size_t count, size_t chosen) {
  const auto log_factorial = [](size_t n) { return std::lgamma(double(n + 1)); };
  return std::exp(log_factorial(count) - log_factorial(chosen) - log_factorial(count - chosen));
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

// With n = size, a line of k < n pixels has the probability (1 - p) q^k (1 - q)^(n - k), and a full
// one f = p + (1 - p) q^n. An image with a full rows and b full columns is therefore r^(b - a)
// times as likely under vertical bars as under horizontal ones, where r = f / ((1 - p) q^n). So its
// entropy is that of n lines, plus the mean of 1 - log2(1 + r^(b - a)) over the horizontal images.
double BarsGenerator::optimum() const {
  const size_t n = size();
  const double p = settings_.bar_probability;
  const double q = settings_.noise_probability;
  const double full_by_noise = (1 - p) * std::pow(q, n);
  const double full = p + full_by_noise;
  const auto surprise = [](double chance) { return chance > 0 ? -chance * std::log2(chance) : 0; };
  const auto pattern = [&](size_t on, size_t of) {
    return std::pow(q, on) * std::pow(1 - q, of - on);
  };
  double line_entropy = surprise(full);
  for (size_t k = 0; k < n; ++k) line_entropy += choose(n, k) * surprise((1 - p) * pattern(k, n));

  double entropy = double(n) * line_entropy;
  // The chance that n - a given rows are not full, and that just b columns are on in all of them.
  std::vector<double> chances(n + 1);
  chances[n] = 1;
  for (size_t a = n + 1; a-- > 0;) {
    std::vector<double> next(n + 1);
    for (size_t b = 0; b <= n; ++b) {
      const double chance = choose(n, a) * std::pow(full, a) * chances[b];
      const double ratio = std::pow(full / full_by_noise, double(b) - double(a));
      if (chance > 0 && std::isfinite(ratio)) entropy += chance * (1 - std::log2(1 + ratio));
      for (size_t left = 0; left <= b; ++left)
        next[left] += chances[b] * (1 - p) * choose(b, left) * pattern(left, b);
      next[b] -= chances[b] * full_by_noise;
    }
    chances = next;
  }
  return entropy;
}

// Of the causes and the image together: the bits that the generator spends, on average.
double BarsGenerator::joint_entropy() const {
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
  const double mean_cost = joint_entropy();
  for (size_t r = 0; r < count; ++r) {
    Stream stream(data_seed_, purpose, 0, r);
    draw(stream, result.bits[r]);
    if (noiseless != nullptr) paint_bars((*noiseless)[r]);
    const double bars = std::popcount(chosen_);
    const double covered = bars * double(size());
    double on = 0;
    for (const Word word : result.bits.view().row(r)) on += std::popcount(word);
    result.cost_offsets.push_back(-float(
        1 + cost(bars, double(size()), settings_.bar_probability) +
        cost(on - covered, double(width()) - covered, settings_.noise_probability) - mean_cost));
  }
  return result;
}

}  // namespace helmholtz
