// A penalty on rough weights into an ordered column.
//
// Each of the column's decisions has weights of its own, and the deep ones learn from few rows. But
// a cause mostly moves a column's values up or down, or spreads them: it multiplies their density
// by exp(a z + b z^2), where z is a value's rank on the logistic scale. That changes a decision's
// logit by about a times the difference in z between its two sides, plus b times that in z^2. So
// weights are shrunk towards that plane, and all decisions then learn from all rows.
#pragma once

#include "data/coding.h"
#include "models/helmholtz/laterals.h"

namespace helmholtz {

class Smoothing {
 public:
  explicit Smoothing(const Coding& coding);

  // Takes this share of the way to the plane, in each row of weights into the data layer.
  void shrink(View weights, float share) const;
  void shrink_laterals(View lateral, Direction direction, float share) const;

 private:
  // The two directions are orthonormal, with each unit weighted by the share of rows that reach it.
  struct Plane {
    size_t first;  // unit
    std::array<std::vector<float>, 2> directions;
    std::array<std::vector<float>, 2> weighted;

    void shrink(float* weights, float share) const;
  };

  std::vector<Plane> planes_;
};

}  // namespace helmholtz
