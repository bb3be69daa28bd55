#include "models/energy/annealing.h"

#include <cmath>
#include <numbers>

#include "models/energy/landscape.h"

namespace helmholtz {
namespace {

constexpr size_t kLeaps = 8;
constexpr double kWantedAcceptance = 0.75;

std::vector<double> half_squares(ConstView rows) {
  std::vector<double> sums(rows.rows);
  add_row_products(rows, rows, 0.5, sums);
  return sums;
}

// The energy at `mix` is (1 - mix) |x|^2 / 2 + mix E(x).
struct Position {
  Matrix points;
  std::vector<double> gaussian;
  std::vector<double> model;

  double energy(size_t chain, double mix) const {
    return std::lerp(gaussian[chain], model[chain], mix);
  }
};

class Chains {
 public:
  Chains(const Hierarchy& hierarchy, size_t count, const Stream& stream)
      : hierarchy_(hierarchy),
        stream_(stream),
        momentum_(count, hierarchy.dimensions()),
        factors_(3, hierarchy.dimensions()) {
    here.points = gradient_ = trial_.points = momentum_;
    landscape_.fix_weights(hierarchy);
    stream_.fill_normal(here.points);
    survey(here, true);
    copy_rows(landscape_.gradient(), gradient_);
  }

  void move(double mix) {
    stream_.fill_normal(momentum_);
    const std::vector<double> kinetic = half_squares(momentum_);
    // A step of random length cannot keep returning to where it began.
    const double step = step_ * (0.5 + stream_.uniform());
    copy_rows(here.points, trial_.points);
    for (size_t leap = 0; leap < kLeaps; ++leap) {
      kick(leap == 0 ? gradient_ : landscape_.gradient(), mix, leap == 0 ? step / 2 : step);
      add_products(momentum_, factor(2, step), trial_.points);
      survey(trial_, leap + 1 == kLeaps);
    }
    kick(landscape_.gradient(), mix, step / 2);
    const std::vector<double> kinetic_after = half_squares(momentum_);

    double accepted = 0;
    for (size_t c = 0; c < kinetic.size(); ++c) {
      const double gain =
          here.energy(c, mix) + kinetic[c] - trial_.energy(c, mix) - kinetic_after[c];
      if (!(std::log(stream_.uniform()) < gain)) continue;
      std::ranges::copy(trial_.points.view().row(c), here.points[c]);
      std::ranges::copy(landscape_.gradient().row(c), gradient_[c]);
      here.gaussian[c] = trial_.gaussian[c];
      here.model[c] = trial_.model[c];
      accepted += 1;
    }
    // Slowly, and over all chains, so that no chain's step depends much on its own past.
    step_ *= std::exp(0.05 * (accepted / double(kinetic.size()) - kWantedAcceptance));
  }

  Position here;

 private:
  void survey(Position& position, bool with_energies) {
    landscape_.ascend(hierarchy_, position.points, with_energies);
    landscape_.descend(hierarchy_, position.points);
    if (!with_energies) return;
    position.gaussian = half_squares(position.points);
    position.model = landscape_.energies(hierarchy_, position.points);
  }

  ConstView factor(size_t row, double value) {
    std::ranges::fill(factors_.view().row(row), float(value));
    return repeated_row(factors_[row], momentum_.rows(), momentum_.cols());
  }

  void kick(ConstView gradient, double mix, double time) {
    add_products(trial_.points, factor(0, -time * (1 - mix)), momentum_);
    add_products(gradient, factor(1, -time * mix), momentum_);
  }

  const Hierarchy& hierarchy_;
  Stream stream_;
  Landscape landscape_;
  Matrix gradient_;  // of E, here
  Position trial_;
  Matrix momentum_;
  Matrix factors_;
  double step_ = 0.3;
};

}  // namespace

Annealed anneal(const Hierarchy& hierarchy, size_t chains, size_t temperatures,
                const Stream& stream, const StopRequest& stop) {
  Chains walkers(hierarchy, chains, stream);
  std::vector<double> log_weights(
      chains, double(hierarchy.dimensions()) / 2 * std::log(2 * std::numbers::pi));
  double mix = 0;
  for (size_t t = 1; t <= temperatures && !stop(); ++t) {
    // Slow at both ends, and most of all at the last, where the heavy tails open up.
    const double left =
        std::pow(std::cos(std::numbers::pi / 2 * double(t) / double(temperatures)), 3);
    for (size_t c = 0; c < chains; ++c)
      log_weights[c] += walkers.here.energy(c, mix) - walkers.here.energy(c, 1 - left);
    mix = 1 - left;
    walkers.move(mix);
  }
  return {std::move(walkers.here.points), log_weights};
}

}  // namespace helmholtz
