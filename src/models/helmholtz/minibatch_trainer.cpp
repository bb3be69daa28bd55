#include <cmath>

#include "math/units.h"
#include "models/helmholtz/estimators.h"
#include "models/helmholtz/independent_bits.h"
#include "models/helmholtz/sweep.h"
#include "models/helmholtz/trainer.h"
#include "models/optimizer.h"

namespace helmholtz {
namespace {

// What a batch has to teach one matrix of connections: its slope is sources^T * errors.
struct Lessons {
  BitMatrix sources;  // with a last column of ones, for the bias
  Matrix errors;

  explicit Lessons(size_t from, size_t to) : sources(0, from + 1), errors(0, to) {}

  void clear() {
    sources.reshape(0, sources.cols());
    errors.reshape(0, errors.cols());
  }
  // Starts a lesson, and returns its errors, which are zero.
  float* open(std::span<const Word> source) {
    const size_t row = errors.rows();
    sources.reshape(row + 1, sources.cols());
    errors.reshape(row + 1, errors.cols());
    sources.view().row(row).back() = 0;
    std::ranges::copy(source, sources[row]);
    set_bit(sources[row], sources.cols() - 1);
    std::fill_n(errors[row], padded(errors.cols()), 0.0F);
    return errors[row];
  }
};

// Most importance weights are tiny, yet each costs as much as a large one. Those under `floor` are
// raised to it or dropped, at random and in such proportion that the mean stays the same.
void thin_out(std::span<double> weights, double floor, Stream& stream) {
  for (double& weight : weights) {
    if (weight == 0 || !(std::abs(weight) < floor)) continue;
    weight = stream.uniform() * floor < std::abs(weight) ? std::copysign(floor, weight) : 0;
  }
}

class MinibatchTrainer final : public MachineTrainer {
 public:
  MinibatchTrainer(const ModelSettings& settings, const Dataset& data)
      : MachineTrainer(settings, data),
        prior_(pooled_prior(data.profile.means, data.profile.training_rows,
                            settings.helmholtz.prior_rows)),
        zeros_(words_for(std::max(data.width, settings.hidden[0]))),
        ones_(words_for(data.width), ~Word{0}) {
    size_t below = data.width;
    for (const size_t width : settings.hidden) {
      generative_.emplace_back(width, below);
      recognition_.emplace_back(below, width);
      below = width;
    }
    generative_.emplace_back(0, below);
  }

  void advance(State& state, size_t shard, uint64_t step, uint64_t count) override {
    const Connections<float> net = connections_in(state);
    const Machine machine = machine_in(state);
    for (const uint64_t end = step + count; step < end; ++step) {
      Stream stream(settings.seed, Purpose::training, uint32_t(shard), step);
      wake(machine, batches_of(shard), step, stream);
      if (sleep_share(settings.helmholtz) > 0) sleep(machine, stream);
      if (prior_.count > 0) add_prior(machine);
      const Rates rates = rates_at(step);
      // The largest matrices come last, so that the next step finds them in the cache.
      for (size_t l = net.depth() + 1; l-- > 0;) {
        if (l < net.depth()) {
          learn(net.recognition[l], recognition_[l], rates.decay * rates.recognition[l], step,
                state);
        }
        learn(net.generative[l], generative_[l], rates.decay * rates.generative[l], step, state);
      }
      constrain_after(step, net);
    }
  }

 private:
  void wake(const Machine& machine, Batches& batches, uint64_t step, Stream& stream) {
    const size_t samples = settings.helmholtz.samples;
    const size_t at_once = std::max<size_t>(1, kSweepRows / samples);
    for (size_t first = 0; first < settings.batch; first += at_once) {
      examples_.reshape(std::min(at_once, settings.batch - first), data.width);
      batches.fill(step * settings.batch + first, stream, examples_);
      sweep_.wake(machine, examples_, samples, stream);
      const std::span<const double> log_weights = sweep_.log_weights();
      for (size_t example = 0; example < examples_.rows(); ++example) {
        weigh_samples(settings.helmholtz, log_weights.subspan(example * samples, samples),
                      weights_);
        thin_out(weights_.generative, 0.25 / double(samples), stream);
        thin_out(weights_.recognition, 0.25 / double(samples), stream);
        note_example(machine.depth(), example);
      }
    }
  }

  void note_example(size_t depth, size_t example) {
    const size_t samples = settings.helmholtz.samples;
    const auto share = [&](double weight) { return float(weight / double(settings.batch)); };
    // These two have the same source for all samples, so one lesson each will do.
    float* top_errors = generative_[depth].open({});
    float* first_errors = nullptr;
    for (size_t k = 0, pass = example * samples; k < samples; ++k, ++pass) {
      for (size_t l = 0; l <= depth && weights_.generative[k] != 0; ++l) {
        add_errors(sweep_[l].generative.logits.view().row(l == depth ? 0 : pass),
                   sweep_[l].states[l == 0 ? example : pass], share(weights_.generative[k]),
                   l == depth ? top_errors : generative_[l].open(states(l + 1, pass)));
      }
      for (size_t l = 0; l < depth && weights_.recognition[k] != 0; ++l) {
        if (first_errors == nullptr) first_errors = recognition_[0].open(states(0, example));
        add_errors(sweep_[l + 1].recognition.logits.view().row(l == 0 ? example : pass),
                   sweep_[l + 1].states[pass], share(weights_.recognition[k]),
                   l == 0 ? first_errors : recognition_[l].open(states(l, pass)));
      }
    }
  }

  void sleep(const Machine& machine, Stream& stream) {
    const auto weight = float(sleep_share(settings.helmholtz) / double(settings.batch));
    for (size_t first = 0; first < settings.batch; first += kSweepRows) {
      const size_t count = std::min(kSweepRows, settings.batch - first);
      sweep_.sleep(machine, count, stream);
      for (size_t l = 0; l < machine.depth(); ++l) {
        for (size_t pass = 0; pass < count; ++pass) {
          add_errors(sweep_[l + 1].recognition.logits.view().row(pass), sweep_[l + 1].states[pass],
                     weight, recognition_[l].open(states(l, pass)));
        }
      }
    }
  }

  // The prior's rows have every hidden unit off, so only the data's biases have to explain them.
  void add_prior(const Machine& machine) {
    const std::span<const float> bias(bias_of(machine.generative[0]), data.width);
    const double weight = prior_.count / double(data.profile.training_rows);
    float* errors = generative_[0].open({zeros_.data(), words_for(machine.width(1))});
    add_errors(bias, zeros_.data(), float(weight * (1 - prior_.mean)), errors);
    add_errors(bias, ones_.data(), float(weight * prior_.mean), errors);
  }

  std::span<const Word> states(size_t layer, size_t row) const {
    return sweep_[layer].states.view().row(row);
  }

  // The slope is made and used a block of rows at a time, so it never leaves the cache.
  void learn(View layer, Lessons& lessons, double rate, uint64_t step, const State& state) {
    constexpr size_t kBlockFloats = 16'384;
    const size_t block_rows = std::max<size_t>(32, kBlockFloats / layer.stride);
    if (slope_.size() < block_rows * layer.stride) slope_.resize(block_rows * layer.stride);
    transpose(lessons.sources, by_source_);
    const Update plain = plan_update(settings.optimizer, rate, step);
    const Update penalised = with_penalties(plain, settings.optimizer, rate);
    for (size_t first = 0; first < layer.rows; first += block_rows) {
      const size_t rows = std::min(block_rows, layer.rows - first);
      const View slope{slope_.data(), rows, layer.cols, layer.stride};
      for (size_t r = 0; r < rows; ++r) std::fill_n(slope[r + 1] - kLine, kLine, 0.0F);  // padding
      product_.multiply(by_source_.view().slice(first, rows), lessons.errors, nullptr, slope);
      const size_t weights = std::min(rows, layer.rows - 1 - first);
      apply_update(penalised, layer.slice(first, weights).with_padding(), slope.data,
                   state.moment_distance());
      apply_update(plain, layer.slice(first + weights, rows - weights).with_padding(),
                   slope[weights], state.moment_distance());
    }
    lessons.clear();
  }

  PriorRows prior_;
  std::vector<Word> zeros_;
  std::vector<Word> ones_;
  std::vector<Lessons> generative_;
  std::vector<Lessons> recognition_;
  BitMatrix examples_;
  Sweep sweep_;
  SampleWeights weights_;
  BitMatrix by_source_;
  BitProduct product_;
  Floats slope_;
};

}  // namespace

std::unique_ptr<Model> make_minibatch_trainer(const ModelSettings& settings, const Dataset& data) {
  return std::make_unique<MinibatchTrainer>(settings, data);
}

}  // namespace helmholtz
