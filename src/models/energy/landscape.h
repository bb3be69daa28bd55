#pragma once

#include <array>
#include <vector>

#include "math/dense.h"
#include "models/energy/hierarchy.h"

namespace helmholtz {

// The energy and its gradient at a batch of points, with what each layer did on the way. The
// gradient is found by backpropagation:
//
//     delta_l = dE/du_l = derivative_l (1 + upstream_l)        upstream_l = delta_(l+1) W_(l+1)^T
//     dE/dx_0 = delta_1 W_1^T + 2 epsilon x_0
//
// Energies have full precision, and gradients that of `multiply_roughly`. So a Markov chain still
// has the model's own distribution: a gradient only proposes a move, and energies decide on it.
class Landscape {
 public:
  // Each is [points, units].
  struct Layer {
    Matrix preactivation;
    Matrix output;      // for the top layer, only if the energies were asked for
    Matrix derivative;  // of the output with respect to the preactivation
    Matrix upstream;    // these two are not kept for the top layer, which has nothing upstream
    Matrix delta;
  };

  // Promises that the weights stay as they are until it is called again, which makes their products
  // of full precision quicker.
  void fix_weights(const Hierarchy& hierarchy);

  void ascend(const Hierarchy& hierarchy, ConstView points, bool for_energies);

  // After `ascend`. `carried`, if it has rows, stands in for the gradient of epsilon's term.
  void descend(const Hierarchy& hierarchy, ConstView points, ConstView carried = {});

  std::vector<double> energies(const Hierarchy& hierarchy, ConstView points) const;
  ConstView gradient() const { return gradient_; }

  const Layer& operator[](size_t layer) const { return layers_[layer]; }
  ConstView delta(size_t layer) const {
    return layer + 1 == layers_.size() ? layers_[layer].derivative : layers_[layer].delta;
  }
  ConstView upstream(size_t layer) const {
    return layer + 1 == layers_.size() ? zeros(layer) : layers_[layer].upstream;
  }
  ConstView zeros(size_t layer) const { return constant(0, layers_[layer].preactivation); }

 private:
  ConstView constant(size_t value, ConstView like) const {
    return repeated_row(constants_[value], like.rows, like.cols);
  }

  Operand weights(const Hierarchy& hierarchy, size_t layer, bool flipped) const;

  std::vector<Layer> layers_;
  std::vector<std::array<Floats, 2>> panels_;  // of fixed weights, as they are and flipped
  Matrix gradient_;
  Matrix constants_;  // rows of 0, of 1, and of 2 epsilon
};

// For greedy training: takes points, with the gradient of the energy so far, through frozen square
// asinh layers into the space above them.
class Propagation {
 public:
  explicit Propagation(Hierarchy lower);
  void carry(ConstView points);

  ConstView points() const { return landscape_[lower_.layers.size() - 1].output; }
  ConstView gradient() const { return gradient_; }

 private:
  Hierarchy lower_;
  std::vector<Matrix> inverses_;
  Landscape landscape_;
  Matrix gradient_;
  Matrix solved_;
};

}  // namespace helmholtz
