// A family that the program does not know goes through its real loop, files and statistics.
#include "analysis/report/report.h"
#include "data/batches.h"
#include "experiment/options.h"
#include "run/evaluating.h"
#include "run/training.h"
#include "settings/values.h"
#include "study/study.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

// Independent bits, each with a probability that is a running mean of the batches.
struct CoinSettings {
  double memory = 0;
};

class CoinTrainer final : public Trainer {
 public:
  CoinTrainer(const Settings& settings, const Dataset& data) : settings_(settings), data_(data) {}

  void initialize(State& state) const override {
    std::ranges::fill(state["coins/bias"].row(0), 0.5F);
  }

  void advance(State& state, size_t shard, uint64_t step, uint64_t count) override {
    const ModelSettings& model = settings_.model;
    Batches batches(data_, shard, model.seed);
    Examples batch{.bits = BitMatrix(model.batch, data_.width)};
    for (const uint64_t end = step + count; step < end; ++step) {
      Stream stream(model.seed, Purpose::training, uint32_t(shard), step);
      batches.fill(step * model.batch, stream, batch.bits);
      const std::vector<double> means = column_means(batch);
      float* coins = state["coins/bias"].data;
      for (size_t c = 0; c < means.size(); ++c)
        coins[c] = float(std::lerp(means[c], coins[c], settings_.own<CoinSettings>().memory));
    }
  }

 private:
  const Settings& settings_;
  const Dataset& data_;
};

Evaluation evaluate_coins(const Fitted& model, const Examples& examples,
                          const EvaluationRequest& request) {
  const auto measure = [coins = model.parameters["coins/bias"], &examples](uint64_t row,
                                                                           const StopRequest&) {
    double nats = 0;
    for (size_t c = 0; c < coins.cols; ++c)
      nats -= std::log(get_bit(examples.bits[row], c) ? coins[0][c] : 1 - coins[0][c]);
    Tally tally(1);
    tally.add_example(std::array{nats});
    return tally;
  };
  return {request.rows,
          1,
          request.rows,
          1,
          measure,
          [](const Tally& total) { return Figures{{"surprise", "nats", total.mean(0)}}; }};
}

Examples toss_coins(const Fitted& model, size_t count, Stream& stream) {
  const ConstView coins = model.parameters["coins/bias"];
  Examples tosses{.bits = BitMatrix(count, coins.cols)};
  Floats uniforms(padded(coins.cols));
  for (size_t r = 0; r < count; ++r) draw_bits(coins.row(0), stream, uniforms, tosses.bits[r]);
  return tosses;
}

class ThirdFamily : public InScratch {
 protected:
  void SetUp() override {
    InScratch::SetUp();
    write_file("coins.csv",
               "a,b\n" + replace_all(std::string(100, '.'), ".", "1,0\n1,1\n1,0\n0,0\n"));
    std::vector<const Family*> all = usual_;
    all.push_back(&coins_);
    use_families(all);
  }
  void TearDown() override {
    use_families(usual_);
    InScratch::TearDown();
  }

  DataLoader loader;
  Team team;

 private:
  const std::vector<const Family*> usual_ = families();
  const Family coins_{
      .name = "coins",
      .title = "the coins",
      .figures = {{"surprise", {Better::lower}}},
      .options = {{Section::learning,
                   {{"memory", in_field(FIELD(template own<CoinSettings>().memory), number(0, 1)),
                     "0.99", "Of the running mean"}}}},
      .defaults = {{"batch", "20"}},
      .choose_from_data =
          [](Settings& settings, const Dataset&) {
            settings.model.steps.settle(3000);
            settings.model.hidden = {1};
          },
      .arrays =
          [](const Settings&, size_t inputs) {
            return std::vector<Array>{{"coins/bias", {{"units0", inputs}}}};
          },
      .make_trainer = [](const Settings& settings, const Dataset& data)
          -> std::unique_ptr<Trainer> { return std::make_unique<CoinTrainer>(settings, data); },
      .criterion = [](const Settings&) { return Criterion{"surprise"}; },
      .plan_evaluation = evaluate_coins,
      .sample = toss_coins};
};

TEST_F(ThirdFamily, TrainsResumesEvaluatesAndSamples) {
  const Settings settings =
      resolve({{"model", "coins"}, {"data", "coins.csv"}, {"shards", "2"}, {"holdout", "0"}})
          .settings;
  size_t looks = 0;
  EXPECT_EQ(train(settings, loader, "run", team, {.stop = [&] { return ++looks > 4; }}),
            Status::stopped);
  EXPECT_THAT(header_of("run").step, testing::AllOf(testing::Gt(0), testing::Lt(3000)));
  for (const char* folder : {"run", "whole"})
    EXPECT_EQ(train(settings, loader, folder, team, {}), Status::finished);
  expect_same_runs("run", "whole");

  const double entropy = -2 * (0.25 * std::log(0.25) + 0.75 * std::log(0.75));
  const Measurement measured =
      evaluate_run("run", {.data = {"coins.csv"}}, true, loader, team, {}).value_or(Measurement{});
  EXPECT_NEAR(value_of(measured.figures, "surprise"), entropy, 1e-3);
  EXPECT_THAT(column_means(measured.model.fitted().sample(10'000, 1, 0)),
              testing::Pointwise(testing::DoubleNear(0.02), {0.75, 0.25}));
  EXPECT_THAT([&] { measured.model.fitted().recognizer({}); },
              refuses("does not apply to the coins"));
  EXPECT_THAT(
      [] {
        combine({}, {{{"data", "coins.csv"}, {"memory", "0.5"}}});
      },
      refuses("only to the coins"));
}

TEST_F(ThirdFamily, IsSweptSummarisedAndReported) {
  const Experiment experiment{{{"model", "coins"}, {"data", "coins.csv"}, {"steps", "300"}},
                              {parse_sweep("memory=0.9999,0.98")},
                              "1-3"};
  Study study = plan_study(experiment, loader, team);
  register_study("study", experiment, study, never_stop);
  const std::vector<PlannedRun> runs = runs_of(study);
  EXPECT_EQ(work_through(study_work("study", study, runs, loader), team, {}, {}), Outcome::done);
  const Survey found = survey("study", Detail::history);
  const Summary summary = summarise(found, choose_metric(found, ""), std::nullopt);
  EXPECT_EQ(summary.metric.figure.key(), "surprise_nats");
  EXPECT_THAT(read_file(write_report(found, summary)),
              testing::HasSubstr("The best of 2 variants is memory=0.98"));
}

}  // namespace
}  // namespace helmholtz
