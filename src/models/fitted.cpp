#include "models/fitted.h"

#include "core/text.h"
#include "data/real_rows.h"
#include "math/dense.h"
#include "models/family.h"

namespace helmholtz {

Evaluation Fitted::plan_evaluation(const Examples& examples,
                                   const EvaluationRequest& request) const {
  return settings.family->plan_evaluation(*this, examples, request);
}

Examples Fitted::sample(size_t count, uint64_t seed, uint64_t block) const {
  Stream stream(seed, Purpose::sampling, 0, block);
  Examples drawn = settings.family->sample(*this, count, stream);
  if (profile.whitens()) drawn.values = to_data_units(drawn.values, profile);
  return drawn;
}

Recognizer Fitted::recognizer(const RecognitionRequest& request) const {
  RecognitionRequest full = request;
  full.layer.settle(1);
  if (full.layer < 1 || full.layer > settings.model.depth())
    refuse("--layer: the model has the layers 1 to {}", settings.model.depth());
  const Family& family = *settings.family;
  const auto found = family.recognizer != nullptr ? family.recognizer(*this, full) : std::nullopt;
  if (!found) refuse("--output {} does not apply to {}", excerpt(request.output), family.title);
  if (!request.layer.is_auto() && request.output != "activities")
    refuse("--layer applies only to activities");
  if (!request.samples.is_auto() && !found->takes_samples)
    refuse("--samples would have no effect: nothing is drawn at random for this output");
  return *found;
}

Matrix Fitted::features() const {
  const Matrix weights = settings.family->units(*this, 1).weights;
  if (profile.coding && settings.data.image.height > 0)
    return first_decisions(profile.coding->decisions, weights);
  return profile.whitens() ? product(weights, transposed(profile.whitening.matrix)) : weights;
}

// Fewer wide rows go at a time, so that they are written while they are in the cache.
size_t recognition_block_rows(const Recognizer& recognizer) {
  return std::clamp<size_t>((1U << 18U) / recognizer.width, 256, 1024);
}

}  // namespace helmholtz
