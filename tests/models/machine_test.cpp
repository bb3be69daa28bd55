#include <numbers>
#include <numeric>

#include "data/bars.h"
#include "data/batches.h"
#include "experiment/resolution.h"
#include "models/family.h"
#include "tests/reference/plain_machine.h"
#include "tests/support/scratch.h"

namespace helmholtz {
namespace {

using namespace reference;

constexpr Word kData = 0b101;

Examples copies_of(Word row, size_t width, size_t count) {
  Examples examples{.bits = BitMatrix(count, width)};
  for (size_t r = 0; r < count; ++r) *examples.bits[r] = row;
  return examples;
}

// What a step on the machine being moved would climb, with draws from the machine as it was.
using Objective = std::function<double(const Machine& moved, const Machine& fixed)>;

// Compares the mean change of a step of SGD with the objective's finite differences.
void expect_steps_follow(Assignments given, const std::string& direction,
                         const Objective& objective, size_t draws = 200'000) {
  constexpr double kRate = 1e-3;
  given.insert({{"data", "table"},
                {"hidden", "2-1"},
                {"optimizer", "sgd"},
                {"rate", "1e-3"},
                {"decay", "none"},
                {"steps", "1e6"},
                {"batch", "200"}});
  const Settings settings = resolve(given).settings;
  const Dataset data{.settings = settings.data, .width = 3, .shards = {copies_of(kData, 3, 200)}};
  const State start = random_machine(3, {2, 1}, 5, 1, settings.own<MachineSettings>().laterals);
  const auto model = settings.family->make_trainer(settings, data);
  const size_t steps = draws / settings.model.batch;
  std::vector<double> mean(start.values().size());
  State state;
  for (size_t step = 0; step < steps; ++step) {
    model->advance(state = start, 0, step, 1);
    for (size_t i = 0; i < mean.size(); ++i)
      mean[i] += (state.values()[i] - start.values()[i]) / kRate / double(steps);
  }
  for (const Array& array : start.arrays()) {
    for (size_t i = 0; i < array.rows() * array.cols() && array.name.starts_with(direction); ++i) {
      const size_t at =
          array.offset + i / array.cols() * row_stride(array.cols()) + i % array.cols();
      const auto moved_by = [&](float change) {
        (state = start).values()[at] += change;
        return objective(machine_in(state), machine_in(start));
      };
      EXPECT_NEAR(mean[at], (moved_by(0.01F) - moved_by(-0.01F)) / 0.02, 0.006)
          << array.name << ' ' << i;
    }
  }
}

double minus_free_energy(const Machine& moved, const Machine& /*fixed*/) {
  return -free_energy(moved, kData);
}

TEST(WeightDecay, ShrinksTheWeightsOfEitherModelAndLeavesTheBiases) {
  for (const std::string family : {"helmholtz", "energy"}) {
    const auto after_steps = [&](uint64_t steps, const char* decay) {
      Settings settings = resolve({{"model", family},
                                   {"data", "table"},
                                   {"hidden", "3"},
                                   {"optimizer", "sgd"},
                                   {"rate", "0.01"},
                                   {"decay", "none"},
                                   {"steps", "1"},
                                   {"batch", "1"},
                                   {"constraint", "none"},
                                   {"samples", "5"},
                                   {"weight-decay", decay}})
                              .settings;
      settings.data.dimensions = 3;
      Dataset data{.settings = settings.data, .width = 3, .shards = {copies_of(kData, 3, 4)}};
      data.profile.means.assign(3, 0.3);
      if (family == "energy")
        data.shards = {data.sample = {.values = to_floats(data.shards[0].bits)}};
      const auto model = settings.family->make_trainer(settings, data);
      State state = initial_state(*model, settings, data);
      model->advance(state, 0, 0, steps);
      return state;
    };
    const State start = after_steps(0, "0");
    const State plain = after_steps(1, "0");
    const State decayed = after_steps(1, "20");
    for (const Array& array : plain.arrays()) {
      std::vector<float> expected = without_padding(plain[array.name]);
      const std::vector<float> before = without_padding(start[array.name]);
      for (size_t i = 0; i < expected.size() && array.name.ends_with("weights"); ++i)
        expected[i] -= 0.01F * 20 * before[i];
      EXPECT_THAT(without_padding(decayed[array.name]),
                  testing::Pointwise(testing::FloatNear(1e-6F), expected))
          << array.name;
    }
  }
}

double sleep_objective(const Machine& moved, const Machine& fixed) {
  return over_fantasies(fixed, [&](const Pattern& h) { return log_q(moved, h); });
}

// The mean of `value` over all triples of explanations, given their normalised weights and the
// bound.
double over_triples(
    const Machine& machine,
    const std::function<double(const Pattern&, double weight, double bound)>& value) {
  const std::vector<Pattern> all = explanations(machine, kData);
  double mean = 0;
  for (size_t code = 0; code < all.size() * all.size() * all.size(); ++code) {
    const std::array triple{all[code % all.size()], all[code / all.size() % all.size()],
                            all[code / all.size() / all.size()]};
    const auto weight = [&](const Pattern& h) {
      return std::exp(log_p(machine, h) - log_q(machine, h));
    };
    const double total = weight(triple[0]) + weight(triple[1]) + weight(triple[2]);
    const double chance =
        std::exp(log_q(machine, triple[0]) + log_q(machine, triple[1]) + log_q(machine, triple[2]));
    for (const Pattern& h : triple)
      mean += chance * value(h, weight(h) / total, std::log(total / 3));
  }
  return mean;
}

double three_sample_bound(const Machine& moved, const Machine& /*fixed*/) {
  return over_triples(moved,
                      [](const Pattern&, double weight, double bound) { return weight * bound; });
}

double reweighted_log_q(const Machine& moved, const Machine& fixed) {
  return over_triples(
      fixed, [&](const Pattern& h, double weight, double) { return weight * log_q(moved, h); });
}

TEST(WakeSleep, WakeDescendsTheFreeEnergyAndSleepLearnsTheFantasies) {
  for (const char* batch : {"1", "200"}) {
    const Assignments given{{"algorithm", "wake-sleep"}, {"batch", batch}};
    expect_steps_follow(given, "generative", minus_free_energy);
    expect_steps_follow(given, "recognition", sleep_objective);
  }
}

TEST(Estimators, ReweightedWakeSleepHasItsExpectedGradientInEachPhase) {
  expect_steps_follow({{"samples", "3"}}, "generative", three_sample_bound);
  expect_steps_follow({{"samples", "3"}, {"recognition-phase", "wake"}}, "recognition",
                      reweighted_log_q);
  expect_steps_follow({{"samples", "3"}, {"recognition-phase", "sleep"}}, "recognition",
                      sleep_objective);
  expect_steps_follow({{"samples", "3"}, {"recognition-phase", "both"}}, "recognition",
                      [](auto& moved, auto& fixed) {
                        return (reweighted_log_q(moved, fixed) + sleep_objective(moved, fixed)) / 2;
                      });
}

TEST(Estimators, HaveTheSameExpectedGradientWithoutThinning) {
  const Assignments published{{"samples", "3"}, {"thinning", "no"}};
  expect_steps_follow(published, "generative", three_sample_bound);
  expect_steps_follow(published, "recognition", reweighted_log_q);
  expect_steps_follow({{"algorithm", "vimco"}, {"samples", "3"}, {"thinning", "no"}}, "",
                      three_sample_bound, 600'000);
}

TEST(Estimators, HaveTheirExpectedGradientsWithLaterals) {
  const Assignments online{{"algorithm", "wake-sleep"}, {"batch", "1"}, {"lateral", "data"}};
  expect_steps_follow(online, "generative", minus_free_energy);
  expect_steps_follow(online, "recognition", sleep_objective);
  expect_steps_follow({{"samples", "3"}, {"lateral", "data"}}, "generative", three_sample_bound);
  expect_steps_follow({{"algorithm", "vimco"}, {"samples", "3"}, {"lateral", "all"}}, "",
                      three_sample_bound, 600'000);
}

TEST(Estimators, VimcoClimbsTheMultiSampleBound) {
  expect_steps_follow({{"algorithm", "vimco"}, {"samples", "3"}}, "", three_sample_bound, 600'000);
}

Figures measure(const State& state, const Examples& examples, size_t samples) {
  const Settings settings = resolve({{"data", "table"}}).settings;
  return evaluate_now(
      Fitted{settings, {}, state}.plan_evaluation(examples, {examples.count(), samples, true}));
}

TEST(FreeEnergy, TwoFourBitCodesAreAsGoodAsOneOfThreeBits) {
  const Figures figures = measure(figure_four(), copies_of(0b01, 2, 100), 1);
  EXPECT_NEAR(value_of(figures, "energy"), 4, 1e-5);
  EXPECT_NEAR(value_of(figures, "entropy"), 1, 1e-5);
  EXPECT_NEAR(value_of(figures, "free_energy"), 3, 1e-5);
  EXPECT_NEAR(value_of(figures, "exact_log_likelihood"), std::log(1.0 / 8), 1e-5);
  EXPECT_EQ(find_figure(figures, "log_likelihood"), nullptr) << "one sample gives only a bound";
}

TEST(FreeEnergy, AndItsPartsMatchEnumeration) {
  const State state = random_machine(3, {3, 2}, 2);
  const Machine machine = machine_in(state);
  const Figures figures = measure(state, copies_of(kData, 3, 400'000), 1);
  const double error = value_of(figures, "free_energy_stderr");
  EXPECT_NEAR(value_of(figures, "free_energy"), free_energy(machine, kData) * std::numbers::log2e,
              4 * error);
  EXPECT_LT(error, 0.01);
  double first_share = 0;
  for (const Pattern& h : explanations(machine, kData)) {
    first_share +=
        std::exp(log_q(machine, h)) * (log_probability(machine.recognition[0], h[0], h[1]) -
                                       log_probability(machine.generative[1], h[2], h[1]));
  }
  EXPECT_NEAR(value_of(figures, "layer1_share"), first_share * std::numbers::log2e, 0.02);
  EXPECT_NEAR(value_of(figures, "layer0_share") + value_of(figures, "layer1_share") +
                  value_of(figures, "layer2_share"),
              value_of(figures, "free_energy"), 1e-9);
  const double sleep = over_fantasies(machine, [&](const Pattern& h) {
    return log_p(machine, h) - log_probability(machine.generative[0], h[1], h[0]) -
           log_q(machine, h);
  });
  EXPECT_NEAR(value_of(figures, "sleep_objective"), sleep * std::numbers::log2e, 0.06);
}

TEST(Likelihood, ConvergesToTheExactValue) {
  const State state = random_machine(3, {4, 3, 2}, 3);
  const double exact = log_likelihood(machine_in(state), kData);
  double previous_gap = INFINITY;
  for (const size_t samples : {2, 30, 20'000}) {
    const Figures figures = measure(state, copies_of(kData, 3, 300), samples);
    EXPECT_NEAR(value_of(figures, "exact_log_likelihood"), exact, 1e-5);
    const double gap = std::abs(value_of(figures, "log_likelihood") - exact);
    EXPECT_LT(gap, previous_gap);
    EXPECT_THAT(value_of(figures, "effective_samples"),
                testing::AllOf(testing::Ge(1), testing::Le(samples)));
    previous_gap = gap;
  }
  EXPECT_LT(previous_gap, 0.01);
}

TEST(Bars, HaveThePapersOptimumAndDensity) {
  BarsGenerator generator({}, 0);
  EXPECT_NEAR(generator.optimum(), 169.746 - std::pow(0.75, 16), 1e-3)
      << "an image without bars does not show its orientation";
  const Examples examples = generator.examples(50'000, Purpose::test_data);
  for (const double mean : column_means(examples)) ASSERT_NEAR(mean, 1 - 0.75 * 0.75, 0.01);
  EXPECT_NEAR(
      std::accumulate(examples.cost_offsets.begin(), examples.cost_offsets.end(), 0.0) / 50'000, 0,
      0.3);
}

TEST(Bars, HaveTheEntropyThatEnumeratingTheImagesGives) {
  for (const auto& [p, q] :
       {std::pair(0.25, 0.25), {0.6, 0.0}, {0.0, 0.3}, {1.0, 0.5}, {0.1, 1.0}, {0.0, 0.0}}) {
    double entropy = 0;
    for (Word image = 0; image < 1U << 16U; ++image) {
      double probability = 0;
      for (const auto& [line, step] : {std::pair(0x000FU, 4), {0x1111U, 1}}) {
        double given_orientation = 1;
        for (int bar = 0; bar < 4; ++bar) {
          const int on = std::popcount(image >> (bar * step) & line);
          given_orientation *=
              (on == 4 ? p : 0) + (1 - p) * std::pow(q, on) * std::pow(1 - q, 4 - on);
        }
        probability += given_orientation / 2;
      }
      entropy -= probability > 0 ? probability * std::log2(probability) : 0;
    }
    EXPECT_NEAR(BarsGenerator({4, p, q}, 0).optimum(), entropy, 1e-9) << p << ' ' << q;
  }
  EXPECT_NEAR(BarsGenerator({.size = 4}, 0).optimum(), 13.505, 1e-3);
}

TEST(Bars, ShuffledPixelsStillCrossOncePerPair) {
  const BarsGenerator generator({.size = 8, .shuffle_pixels = true}, 3);
  const ConstBits bars = generator.bars();
  EXPECT_NE(*bars[0], 0xFF);
  for (size_t pair = 0; pair < 64; ++pair)
    EXPECT_EQ(std::popcount(*bars[pair / 8] & *bars[8 + pair % 8]), 1);
}

TEST(Batches, VisitEachRowOnceAnEpochInAFreshOrder) {
  Examples rows = copies_of(0, 6, 50);
  for (Word r = 0; r < 50; ++r) *rows.bits[r] = r;
  const Dataset data{.width = 6, .range = {1, 1, 2}, .shards = deal_shards(rows, {1, 1, 2})};
  Stream stream(1, Purpose::training, 0, 0);
  BitMatrix drawn(50, 6);
  Batches(data, 1, 1).fill(0, stream, drawn);
  std::vector<Word> first(drawn[0], drawn[25]);
  std::vector<Word> second(drawn[25], drawn[50]);
  EXPECT_NE(first, second);
  std::ranges::sort(first);
  std::ranges::sort(second);
  EXPECT_EQ(first, second);
  for (Word r = 0; r < 25; ++r) EXPECT_EQ(first[r], 2 * r + 1);
}

}  // namespace
}  // namespace helmholtz
