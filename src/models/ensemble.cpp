#include "models/ensemble.h"

#include <cmath>

#include "math/log_sum.h"
#include "models/family.h"

namespace helmholtz {
namespace {

constexpr size_t kEnsembleBlockRows = 4;

enum EnsembleQuantity : size_t { kOfMixture, kMixtureShortfall, kOfMembers, kEnsembleQuantities };

// The mixture falls as far short as it would rise if each member's shortfall were made good.
std::array<double, kEnsembleQuantities> mix(const std::vector<std::vector<RowLikelihood>>& members,
                                            size_t row) {
  LogSum found;
  LogSum made_good;
  double mean = 0;
  for (const std::vector<RowLikelihood>& member : members) {
    found.add(member[row].nats);
    made_good.add(member[row].nats + member[row].shortfall);
    mean += member[row].nats / double(members.size());
  }
  return {found.log() - std::log(members.size()), made_good.log() - found.log(), mean};
}

}  // namespace

Evaluation plan_ensemble_evaluation(const std::vector<EnsembleMember>& members,
                                    const EvaluationRequest& request) {
  const Family& family = *members.front().model.settings.family;
  if (family.likelihoods == nullptr) refuse("--ensemble does not apply to {}", family.title);
  if (request.samples == Auto<size_t>(1))
    refuse("--ensemble needs likelihoods, and --samples 1 gives none");
  std::vector<LikelihoodMeter> meters;
  meters.reserve(members.size());
  for (const EnsembleMember& member : members)
    meters.push_back(family.likelihoods(member.model, request.samples));

  const auto measure = [=](uint64_t block, const StopRequest& stop) {
    const size_t first = block * kEnsembleBlockRows;
    const size_t rows = std::min(kEnsembleBlockRows, request.rows - first);
    Tally tally(kEnsembleQuantities);
    std::vector<std::vector<RowLikelihood>> found(members.size());
    for (size_t m = 0; m < members.size(); ++m) {
      if (stop()) return tally;
      found[m] = meters[m](slice_rows(members[m].examples, first, rows));
    }
    for (size_t r = 0; r < rows; ++r) tally.add_example(mix(found, r));
    return tally;
  };
  const auto conclude = [request, count = members.size()](const Tally& total) {
    Figures figures{{"log_likelihood", "nats", total.mean(kOfMixture)},
                    {"log_likelihood_stderr", "nats", total.standard_error(kOfMixture)}};
    if (request.samples.is_auto())
      figures.push_back({"log_likelihood_shortfall", "nats", total.mean(kMixtureShortfall)});
    figures.insert(figures.end(), {{"mean_member_log_likelihood", "nats", total.mean(kOfMembers)},
                                   {"members", "", double(count)},
                                   {"examples", "", total.count()}});
    return figures;
  };
  return {divide_up(request.rows, kEnsembleBlockRows),
          kEnsembleQuantities,
          request.rows,
          kEnsembleBlockRows,
          measure,
          conclude};
}

}  // namespace helmholtz
