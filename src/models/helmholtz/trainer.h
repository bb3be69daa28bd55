#pragma once

#include "data/batches.h"
#include "models/helmholtz/machine.h"
#include "models/model.h"

namespace helmholtz {

// What the online and the minibatch trainer have in common.
class MachineTrainer : public Model {
 public:
  MachineTrainer(const ModelSettings& settings, const Dataset& data);
  State initial_state() const override { return initial_machine(settings, data); }

 protected:
  // For one step; index them like the connections of their direction.
  struct Rates {
    const PerLayer<double>& generative;
    const PerLayer<double>& recognition;
    double decay;
  };
  Rates rates_at(uint64_t step) const;
  Batches& batches_of(size_t shard) { return batches_[shard - data.range.first]; }
  void constrain_after(uint64_t step, const Connections<float>& net) const;

  const ModelSettings& settings;
  const Dataset& data;

 private:
  std::vector<Batches> batches_;
};

// The paper's rule: each example changes the weights at once, in the rows of its active units only.
std::unique_ptr<Model> make_online_trainer(const ModelSettings& settings, const Dataset& data);

// Any algorithm and optimiser.
std::unique_ptr<Model> make_minibatch_trainer(const ModelSettings& settings, const Dataset& data);

std::unique_ptr<Model> make_machine_trainer(const ModelSettings& settings, const Dataset& data);

}  // namespace helmholtz
