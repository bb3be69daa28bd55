// Everything that a user can set about a run. What is left to the data is Auto until
// `resolve_from_data`, and the settings that a run file holds have been through that.
#pragma once

#include <any>
#include <map>
#include <typeindex>
#include <vector>

#include "data/data_settings.h"
#include "math/updates.h"
#include "settings/schedule.h"

namespace helmholtz {

struct Family;

// Defaults change from version to version, and a run keeps those that it began with.
enum class Edition { v0_2, v0_3 };

struct OptimizerSettings {
  Optimizer kind = Optimizer::sgd;
  Schedule rate;
  Decay decay = Decay::none;
  double momentum = 0;
  double weight_decay = 0;
  Auto<double> lasso = 0.0;
};

// What every family has.
struct ModelSettings {
  std::vector<Auto<size_t>> hidden;  // the layers' widths, from the data upward
  uint64_t seed = 0;
  Auto<uint64_t> steps;
  size_t batch = 1;
  OptimizerSettings optimizer;

  size_t depth() const { return hidden.size(); }
  std::vector<size_t> widths() const { return {hidden.begin(), hidden.end()}; }
};

// For the periods, 0 means never.
struct LoopSettings {
  size_t shards = 1;
  uint64_t average_every = 1;
  Auto<uint64_t> eval_every = 0;
  size_t eval_examples = 0;  // 0 takes the whole validation split
  uint64_t patience = 0;
  uint64_t snapshot_every = 0;
  Auto<double> checkpoint_every;  // seconds
  double max_time = 0;            // seconds
};

struct Settings {
  Edition edition = Edition::v0_3;
  const Family* family = nullptr;
  DataSettings data;
  ModelSettings model;
  LoopSettings loop;
  std::map<std::type_index, std::any> of_families = {};

  // A family keeps its own settings in a struct of its own. Looking it up is too slow for a step.
  template <class Own>
  Own& own() {
    return std::any_cast<Own&>(of_families.try_emplace(typeid(Own), Own{}).first->second);
  }
  template <class Own>
  const Own& own() const {
    static const Own kUnset;
    const auto found = of_families.find(typeid(Own));
    return found == of_families.end() ? kUnset : std::any_cast<const Own&>(found->second);
  }
};

}  // namespace helmholtz
