// What training does for speed alone must leave the model as good as it would have been.
#include <nlohmann/json.hpp>

#include "math/processor.h"
#include "models/helmholtz/layer_gradient.h"
#include "tests/reference/plain_machine.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

TEST(WideLayers, AreScoredAndLearnByPanelsAsOneUnitAtATime) {
  constexpr size_t kInputs = 20;
  constexpr size_t kUnits = 3 * kPanelUnits + 37;
  const std::vector<float> weights{0.5F, 0, 0.25F, 1, 0.125F, 2};  // three passes for each example
  Stream stream(1, Purpose::test_data, 0, 0);
  Matrix layer(kInputs + 1, kUnits);
  stream.fill_normal(layer);
  BitMatrix inputs(weights.size(), kInputs);
  BitMatrix states(2, kUnits);
  for (size_t pass = 0; pass < inputs.rows(); ++pass) *inputs[pass] = stream.below(1U << kInputs);
  for (size_t i = 0; i < 2 * kUnits; ++i) set_bit(states[i % 2], i / 2, stream.below(4) == 0);

  LayerScratch scratch;
  Conditional units;
  units.score_by_panels(layer, inputs, states, scratch, 3);
  Matrix moved = layer;
  LayerGradient gradient(kInputs, kUnits);
  gradient.add_without_logits(inputs, states, weights);
  gradient.apply(moved, {.rate = 1}, {.rate = 1}, 0, scratch);

  Matrix expected = layer;
  for (size_t pass = 0; pass < inputs.rows(); ++pass) {
    double log_prob = 0;
    for (size_t unit = 0; unit < kUnits; ++unit) {
      const double sign = get_bit(states[pass / 3], unit) ? 1 : -1;
      const double logit = reference::logit_of(layer, *inputs[pass], unit);
      log_prob += reference::log_sigmoid(sign * logit);
      for (size_t row = 0; row <= kInputs; ++row) {
        if (row == kInputs || get_bit(inputs[pass], row))
          expected[row][unit] += float(weights[pass] * sign / (1 + std::exp(sign * logit)));
      }
    }
    EXPECT_NEAR(units.log_probs[pass], log_prob, 2e-3);
  }
  EXPECT_THAT(without_padding(moved),
              testing::Pointwise(testing::FloatNear(1e-4F), without_padding(expected)));
}

// A weight whose input is on every 20 steps, against Adam and the lasso in float64.
TEST(LazyUpdates, MoveARareWeightAsAdamWould) {
  constexpr double kRate = 0.01;
  const OptimizerSettings settings{
      .kind = Optimizer::adam, .momentum = 0.9, .weight_decay = 0.02, .lasso = 0.05};
  Floats values(6 * kLine);  // the weight, the bias, and their moments
  LayerGradient gradient(1, 1);
  LayerScratch scratch;
  const Word on = 1;
  const ConstBits unit{&on, 1, 1, 1};
  double weight = 0;
  double first = 0;
  double second = 0;
  for (uint64_t step = 0; step < 1040; ++step) {
    const double slope = step % 20 == 0 && step < 1000 ? 1 + std::sin(step) : 0;
    gradient.add(unit, Matrix(1, 1), unit, std::array{float(2 * slope)});
    gradient.apply_lazily({values.data(), 2, 1, kLine}, {}, {}, &on,
                          plan_lazy_update(settings, kRate, step), 2 * kLine, scratch);
    first = 0.9 * first + 0.1 * slope;
    second = 0.999 * second + 0.001 * slope * slope;
    weight += kRate * (first / (1 - std::pow(0.9, step + 1)) /
                           std::sqrt(second / (1 - std::pow(0.999, step + 1))) -
                       0.02 * weight - 0.05);
  }
  EXPECT_GT(weight, 1);
  EXPECT_NEAR(values[0], weight, 0.1 * weight);
}

struct Shortcuts : InScratch {
  // Each row has one of 16 topics, which makes its own sixteenth of the columns 20 times as likely.
  static void write_topics(size_t rows, size_t width, double chance) {
    Stream stream(1, Purpose::test_data, 0, 0);
    std::string text;
    for (size_t r = 0; r < rows; ++r) {
      const size_t topic = stream.below(16);
      for (size_t c = 0; c < width; ++c) {
        text += stream.uniform() < (c % 16 == topic ? 20 : 1) * chance ? '1' : '0';
        text += c + 1 < width ? ',' : '\n';
      }
    }
    write_file("topics.csv", text);
  }

  static double figure_after(const std::string& training, const std::string& evaluation,
                             const char* figure,
                             const std::string& instructions = instruction_set()) {
    succeed(fmt::format(
        "rm -rf run; HELMHOLTZ_INSTRUCTION_SET={} helmholtz train {} --eval-every 0 --out run",
        instructions, training));
    return json_of("helmholtz evaluate run " + evaluation)[figure];
  }
};

// The last instruction set is plain C++, which does not round to 16 bits.
TEST_F(Shortcuts, OfHalfPrecisionReachTheSameLikelihood) {
  write_topics(8000, 96, 0.045);
  std::array<double, 2> means{};
  for (const int seed : {1, 2, 3}) {
    const std::string training = fmt::format(
        "--data topics.csv --hidden 32 --hidden-bias 0 --recognition-bias 0 --batch 25 --steps "
        "2000 --rate 0.02 --eval-samples 2 --seed {}",
        seed);
    means[0] += figure_after(training, "--samples 500", "log_likelihood_nats") / 3;
    means[1] +=
        figure_after(training, "--samples 500", "log_likelihood_nats", instruction_sets().back()) /
        3;
  }
  EXPECT_NEAR(means[0], means[1], 0.1);
  EXPECT_GT(means[0], -24) << "independent bits have -30.9, and the source itself -21.2";
}

TEST_F(Shortcuts, OfHalfPrecisionReachTheSameScoreMatchingLoss) {
  Stream stream(1, Purpose::test_data, 0, 0);
  std::string text;
  for (size_t i = 0; i < size_t{4000} * 48; ++i)
    text += fmt::format("{:.4f}{}", std::log(stream.uniform() / stream.uniform()),
                        i % 48 < 47 ? ',' : '\n');
  write_file("laplace.csv", text);
  const std::string training =
      "--model energy --objective score-matching --data laplace.csv --hidden 48-48 --batch 64 "
      "--steps 300";
  const double half = figure_after(training, "--samples 1", "score_matching_loss");
  EXPECT_NEAR(
      half, figure_after(training, "--samples 1", "score_matching_loss", instruction_sets().back()),
      1e-3 * std::abs(half));
}

// With the defaults of 0.2, Adam visits every weight in every step.
TEST_F(Shortcuts, OfLazyUpdatesReachTheSameLikelihood) {
  write_topics(10'000, 2048, 0.004);
  const std::string training =
      "--data topics.csv --hidden 512 --batch 20 --steps 3000 --rate 0.02 --lasso 0.05 "
      "--eval-samples 2";
  const double lazy = figure_after(training, "--samples 50", "log_likelihood_nats");
  const double plain =
      figure_after(training + " --defaults 0.2", "--samples 50", "log_likelihood_nats");
  EXPECT_NE(lazy, plain);
  EXPECT_GT(lazy, plain - 2) << "two seeds of either differ by about 1";
  EXPECT_GT(lazy, -100) << "independent bits have -102.8";
}

// One more column makes the data layer wide.
TEST_F(Shortcuts, OfPanelsReachTheSameLikelihoodWithFantasiesAndPriorRows) {
  write_topics(60, kUnitsOfWideLayer, 0.01);
  const std::string training =
      "--data topics.csv --hidden 16 --recognition-phase both --steps 100 --batch 8 --prior-rows "
      "20";
  EXPECT_NEAR(
      figure_after(training, "--samples 20", "log_likelihood_nats"),
      figure_after(training + " --drop-columns last", "--samples 20", "log_likelihood_nats"), 15);
}

}  // namespace
}  // namespace helmholtz
