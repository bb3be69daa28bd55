// A Gaussian process that predicts a trial's cost from its settings and its round.
#pragma once

#include <vector>

#include "search/space.h"

namespace helmholtz {

struct Observation {
  Point point;
  size_t round = 0;
  double cost = 0;  // infinite for a run that diverged
};

// Its kernel is Matern's 5/2 with a length for each axis and for the round, and each round has a
// level of its own. It predicts for the latest round that it has seen, and on a scale of its own,
// which spreads out the good costs and draws in the bad.
class Surrogate {
 public:
  // At least one. It takes the lengths and the noise that are most probable given these.
  explicit Surrogate(std::vector<Observation> observations);

  struct Prediction {
    double mean = 0;
    double deviation = 0;
  };
  Prediction predict(const Point& point) const;
  double mean_at(const Point& point) const;

  // For a trial whose result is still to come: the mean stays, and the doubt near it shrinks.
  void expect(const Point& point);

  // For each axis, its share of the axes' total effects on the mean over the space (Sobol's
  // indices, by Jansen's estimator).
  std::vector<double> importances() const;

 private:
  double covariance(const Observation& a, const Observation& b) const;
  std::vector<double> solve_for(const Observation& other) const;
  void take_in(const Observation& observation);
  double factorise(const std::vector<Observation>& observations);
  void find_weights();

  std::vector<double> scales_;  // the lengths, the round's last, and then the noise's deviation
  size_t round_ = 0;
  std::vector<Observation> seen_;
  std::vector<std::vector<double>> factor_;  // the rows of the covariance's Cholesky factor
  std::vector<double> whitened_;             // the costs, solved by the factor
  std::vector<double> weights_;              // and by its transpose
};

}  // namespace helmholtz
