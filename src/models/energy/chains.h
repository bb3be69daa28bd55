// Markov chains that move side by side in the energy (1 - mix) B(x) + mix E(x), where B is a
// Gaussian's and E the model's. Training, annealing and sampling all use them.
#pragma once

#include <cmath>

#include "math/random.h"
#include "models/energy/landscape.h"

namespace helmholtz {

// B(x) = sum of precision (x - mean)^2 / 2. Each is one row.
struct DiagonalGaussian {
  Matrix mean;
  Matrix precision;

  static DiagonalGaussian unit(size_t dimensions);
  static DiagonalGaussian fitted_to(ConstView points);
  Matrix draw(size_t count, Stream& stream) const;
  double log_partition() const;
};

class Chains {
 public:
  // Puts the chains at `points`. The hierarchy's arrays must not change until this is called again.
  void start(const Hierarchy& hierarchy, const DiagonalGaussian& base, ConstView points);

  // One move of Hamiltonian Monte Carlo. The step size is drawn at random below `step`, which then
  // follows the share of chains that accepted, by the factor exp(`agility` * its distance from the
  // ideal).
  void move(double mix, Stream& stream, double agility = 0.05);

  // Proposes to add the difference between two `landmarks` to each chain, which crosses between
  // modes as leaps almost never do. Most chains dart from their nearest landmark to a random one
  // (Andricioaei, Straub and Voter, 2001), which is symmetric if that is then the nearest. The
  // others take any two, which also frees a chain that is far from all.
  void jump(ConstView landmarks, double mix, Stream& stream);

  // Replaces the chains by `count` of them, each copied about in proportion to its weight.
  void resample(std::span<const double> log_weights, size_t count, Stream& stream);

  ConstView points() const { return here_.points; }
  double energy(size_t chain, double mix) const { return here_.energy(chain, mix); }

  float step = 0.5F;

 private:
  struct Position {
    Matrix points;
    std::vector<double> base;
    std::vector<double> model;

    double energy(size_t chain, double mix) const {
      return std::lerp(base[chain], model[chain], mix);
    }
  };

  void place(ConstView points);
  void measure(Position& position);
  size_t accept(const std::vector<double>& other_gains, double mix, Stream& stream);

  Hierarchy hierarchy_;
  DiagonalGaussian base_;
  Landscape landscape_;
  Position here_;
  Matrix gradient_;  // of E, here
  Position trial_;
  Matrix momentum_;
  Matrix scratch_;
};

}  // namespace helmholtz
