// The score matching loss J = |grad E|^2 / 2 - Laplacian E, and its gradients. In d dimensions,
//
//     Laplacian E = 2 epsilon d + the sum over all units of curvature * |du/dx_0|^2
//
// A first-layer unit's |du/dx_0|^2 is the squared length of its weights. Higher up it is the sum of
// its squared tangents, du/dx_0 . v, over the probes v: the axes, or random signs that give it on
// average. The gradients come from running these passes in reverse; math/energy_units.h defines the
// words.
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
  struct Gradients {
    Matrix weights;
    Matrix alpha;
    Matrix beta;
  };

  std::vector<double> losses(const Hierarchy& hierarchy, const EnergyBatch& batch);

  // The gradients of minus the mean loss, so that they point the way to go. Those of the layers
  // under `first_trained` are left incomplete.
  void find_gradients(const Hierarchy& hierarchy, const EnergyBatch& batch,
                      size_t first_trained = 0);

  double epsilon_gradient(ConstView points) const;  // after `find_gradients`

  Gradients& gradients(size_t layer) { return layers_[layer].gradients; }
  const Landscape& landscape() const { return landscape_; }

  bool keeps_top_output =
      false;  // for energies and the Fisher diagonal; see Landscape on precision

 private:
  // Each is [examples, units], unless it says otherwise.
  struct Layer {
    Matrix squared_norm;  // |du/dx_0|^2; one row for the first layer
    Matrix curvature;
    Matrix tangent;         // of the preactivation along the current probe, and then its adjoint
    Matrix output_tangent;  // likewise
    Matrix derivative_adjoint;
    Matrix delta_adjoint;   // and then the preactivation's
    Matrix passed_adjoint;  // the upstream's on the way up, and the output's on the way down
    Matrix curvature_sums;  // one row: over the examples
    Matrix waiting_inputs;  // terms of the weights' gradient that are still to be multiplied
    Matrix waiting_adjoints;
    Gradients gradients;
  };

  void prepare(const Hierarchy& hierarchy, const EnergyBatch& batch);
  Units units(const Hierarchy& hierarchy, size_t layer) const;
  ConstView squares(size_t layer) const;
  ConstView push_tangent(const Hierarchy& hierarchy, const EnergyBatch& batch, size_t probe);
  void pull_back_tangent(const Hierarchy& hierarchy, const EnergyBatch& batch, size_t probe,
                         ConstView first_tangent);
  void add_weight_gradient(size_t layer, ConstView inputs, ConstView adjoints, bool last = false);

  Landscape landscape_;
  std::vector<Layer> layers_;
  size_t rows_ = 0;
  size_t first_trained_ = 0;
  std::vector<char> started_;  // whether a layer's weight gradient has its first term
  Matrix axis_;
};

// The mean squared gradient of the energy over the landscape's points, for weights on `inputs`,
// which are the layer's own or a standardised copy.
ScoreMatching::Gradients fisher_diagonal(const Landscape& landscape, size_t layer,
                                         ConstView inputs);

}  // namespace helmholtz
