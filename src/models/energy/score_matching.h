// The score matching loss J = |grad E|^2 / 2 - Laplacian E, and its slopes.
#pragma once

#include <span>
#include <vector>

#include "models/energy/landscape.h"

namespace helmholtz {

struct EnergyBatch {
  ConstView points;
  // Each [examples, dimensions], of plus or minus one over the root of their number. With none the
  // Laplacian is exact, at the cost of one probe for each dimension.
  std::span<const Matrix> probes = {};
  ConstView carried = {};  // see Landscape::descend
};

class ScoreMatching {
 public:
  // One for each parameter of a layer; for alpha, with respect to its logarithm.
  struct Slopes {
    Matrix weights;
    Matrix alpha;
    Matrix beta;
  };

  std::vector<double> losses(const Hierarchy& hierarchy, const EnergyBatch& batch);

  // The slopes of minus the mean loss, so that they point the way to go. Those of the layers under
  // `first_trained` are left incomplete.
  void find_slopes(const Hierarchy& hierarchy, const EnergyBatch& batch, size_t first_trained = 0);

  // These two follow `find_slopes`. The Fisher diagonal is the mean squared slope of the energy,
  // for weights on `inputs`, which are the layer's own or a standardised copy.
  double epsilon_slope(ConstView points) const;
  Slopes fisher_diagonal(const Hierarchy& hierarchy, size_t layer, ConstView inputs) const;

  Slopes& slopes(size_t layer) { return layers_[layer].slopes; }
  const Landscape& landscape() const { return landscape_; }

  bool keeps_top_output = false;  // which the Fisher diagonal needs

 private:
  struct Layer {
    Matrix r;  // squared length of each unit's gradient in the input space; one row for layer 0
    Matrix q;
    Matrix k;
    Matrix z;
    Matrix ds;
    Matrix m;
    Matrix passed;  // on the way up to the next layer, and then down from it
    Matrix q_sums;
    Matrix waiting_inputs;
    Matrix waiting_slopes;
    Slopes slopes;
  };

  void prepare(const Hierarchy& hierarchy, const EnergyBatch& batch);
  Units units(const Hierarchy& hierarchy, size_t layer) const;
  ConstView squares(size_t layer) const;
  ConstView push_tangent(const Hierarchy& hierarchy, const EnergyBatch& batch, size_t probe);
  void pull_tangent(const Hierarchy& hierarchy, const EnergyBatch& batch, size_t probe,
                    ConstView first_k);
  void add_weight_slope(size_t layer, ConstView inputs, ConstView slopes, bool last = false);

  Landscape landscape_;
  std::vector<Layer> layers_;
  size_t rows_ = 0;
  size_t first_trained_ = 0;
  std::vector<char> started_;  // whether a layer's weight slope has its first term
  Matrix axis_;
};

}  // namespace helmholtz
