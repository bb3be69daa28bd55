#pragma once

#include "data/batches.h"
#include "models/family.h"
#include "models/helmholtz/machine.h"

namespace helmholtz {

// What the online and the minibatch trainer have in common.
class MachineTrainer : public Trainer {
 public:
  MachineTrainer(const Settings& settings, const Dataset& data);
  void initialize(State& state) const override { initialize_machine(all_settings_, data, state); }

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
  const MachineSettings& own;
  const Dataset& data;

 private:
  const Settings& all_settings_;
  std::vector<Batches> batches_;
};

// The paper's rule: each example changes the weights at once, in the rows of its active units only.
std::unique_ptr<Trainer> make_online_trainer(const Settings& settings, const Dataset& data);

// Any algorithm and optimiser.
std::unique_ptr<Trainer> make_minibatch_trainer(const Settings& settings, const Dataset& data);

std::unique_ptr<Trainer> make_machine_trainer(const Settings& settings, const Dataset& data);

}  // namespace helmholtz
