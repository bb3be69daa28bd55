// Measuring trained runs, on all ranks and resumably.
#pragma once

#include <optional>

#include "run/work_list.h"
#include "store/survey.h"
#include "store/trained_model.h"

namespace helmholtz {

struct EvaluateOptions {
  LaterSource data;     // empty for the run's test split, or failing that its validation split
  size_t examples = 0;  // 0 leaves the number to the data
  EvaluationRequest request;  // but for its rows
  Parameters parameters = Parameters::best;
  Auto<double> checkpoint_every;
};

struct Measurement {
  TrainedModel model;
  std::string split;  // "test", "valid", or the name of other data
  Figures figures;
  std::vector<std::pair<std::string, std::string>> remarks;
};

// Nothing if it was stopped; its progress is then in the run's folder. With `store`, so is its
// result. Without a launcher it spreads over the `cores`.
std::optional<Measurement> evaluate_run(const fs::path& run, const EvaluateOptions& options,
                                        bool store, DataLoader& loader, const Team& world,
                                        const Host& host, size_t cores = 1);

// The same for the mixture of a variant's `runs`, whose result is always stored. The measurement
// has the first one's model.
std::optional<Measurement> evaluate_ensemble(const std::vector<fs::path>& runs,
                                             const EvaluateOptions& options, DataLoader& loader,
                                             const Team& world, const Host& host, size_t cores);

// Stores a result for each of the files, but for those on which another process is making this same
// evaluation. It refers to all its arguments.
WorkList evaluation_work(const std::vector<fs::path>& files, const EvaluateOptions& options,
                         size_t ranks, DataLoader& loader);

// Under which name `evaluate_run` stores the result, and what that will be a result of.
struct EvaluationKey {
  std::string name;
  Basis basis;
};
EvaluationKey evaluation_key(const TrainedModel& model, const EvaluateOptions& options,
                             DataLoader& loader);

}  // namespace helmholtz
