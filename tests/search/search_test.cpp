#include <cmath>
#include <set>

#include "math/random.h"
#include "search/proposal.h"
#include "search/surrogate.h"
#include "tests/support/scratch.h"

namespace helmholtz {
namespace {

TEST(SearchAxes, AreListsOrRangesOfWhatTheOptionTakes) {
  const SearchAxis rate = parse_axis("rate=log:1e-4:1");
  EXPECT_EQ(rate.value_at(0), "0.0001");
  EXPECT_EQ(rate.value_at(0.5), "0.01");
  EXPECT_NEAR(rate.place_of("0.1").value_or(0), 0.75, 1e-12);
  EXPECT_EQ(rate.place_of("2"), std::nullopt);
  EXPECT_EQ(parse_axis("momentum=0.99:0.999").value_at(0.123), "0.99111");
  std::multiset<std::string> batches;
  for (int i = 0; i < 30; ++i) batches.insert(parse_axis("batch=1:3").value_at((i + 0.5) / 30));
  for (const char* batch : {"1", "2", "3"}) EXPECT_EQ(batches.count(batch), 10);
  EXPECT_THAT(parse_axis("constraint=norm:2,NONE").listed, testing::ElementsAre("norm:2", "none"));
  for (const char* text : {"hidden=log:8:256", "lasso=0:1", "algorithm=rws,vimco"})
    EXPECT_EQ(parse_axis(text).text(), text);
}

TEST(SearchAxes, RefuseWhatIsNoSpace) {
  for (const auto& [text, words] :
       std::map<std::string, std::string>{{"rate", "not a space"},
                                          {"rate=0.1", "not a space"},
                                          {"rate=log:0:1", "above 0"},
                                          {"rate=1:0.1", "must rise"},
                                          {"rate=0.01,1e-2", "twice"},
                                          {"batch=0:9", "batch"},
                                          {"algorithm=1:2", "not one of"},
                                          {"seed=1:9", "--seeds"},
                                          {"data=a,b", "one --data"},
                                          {"rates=1:2", "did you mean"},
                                          {"max-time=1:9", "same results"}})
    EXPECT_THAT([&text = text] { parse_axis(text); }, refuses(words)) << text;
}

TEST(Tournaments, KeepAThirdInEachRoundAndSkipOneThatWouldBeASingleGroup) {
  const auto rounds = [](size_t trials) {
    return std::vector{entrants_of(trials, 0), entrants_of(trials, 1), entrants_of(trials, 2)};
  };
  EXPECT_THAT(rounds(3), testing::ElementsAre(0, 0, 3));
  EXPECT_THAT(rounds(9), testing::ElementsAre(9, 0, 3));
  EXPECT_THAT(rounds(10), testing::ElementsAre(10, 4, 2));
  EXPECT_THAT(rounds(54), testing::ElementsAre(54, 18, 6));
}

TEST(Tournaments, ShrinkSchedulesWithTheRoundAndLeaveOutTheTestSplit) {
  const Search search{{{"data", "a.csv"},
                       {"test", "b.csv"},
                       {"steps", "900"},
                       {"lateral", "data"},
                       {"lateral-start", "450"},
                       {"rate", "0.1 until 90 then 0.01"}}};
  const Assignments first = describe(heat_settings(search, {}, 0));
  EXPECT_EQ(first.at("steps"), "100");
  EXPECT_EQ(first.at("lateral-start"), "50");
  EXPECT_EQ(first.at("rate"), "0.1 until 10 then 0.01");
  EXPECT_EQ(describe(heat_settings(search, {}, kLastRound)).at("test"), "none");
  Search boosted = search;
  boosted.rate_boost = 1.5;
  EXPECT_EQ(describe(heat_settings(boosted, {}, 0)).at("rate"), "0.225 until 10 then 0.0225");
  EXPECT_EQ(describe(heat_settings(boosted, {}, kLastRound)).at("rate"), "0.1 until 90 then 0.01");
}

// The first axis has three times the effect of the second, and the third has none. The second round
// is better throughout, and some trials diverge.
std::vector<Observation> trials_in_a_bowl(size_t count) {
  Stream stream(3, Purpose::test_data, 0, 0);
  std::vector<Observation> seen;
  for (size_t i = 0; i < count; ++i) {
    const Point x{stream.uniform(), stream.uniform(), stream.uniform()};
    const double cost = 9 * std::pow(x[0] - 0.3, 2) + 3 * std::pow(x[1] - 0.7, 2);
    seen.push_back(
        {x, i % 4 / 3,
         x[0] > 0.95 ? INFINITY : cost - 5 * double(i % 4 == 3) + 0.02 * stream.uniform()});
  }
  return seen;
}

TEST(Surrogates, FindTheBottomOfABowlAndTheAxesThatShapeIt) {
  for (const size_t count : {40, 400}) {
    Surrogate surrogate(trials_in_a_bowl(count));
    std::map<double, Point> by_mean;
    for (int i = 0; i < 21 * 21; ++i) {
      const Point point{i % 21 / 20.0, std::floor(i / 21.0) / 20, 0.5};
      by_mean[surrogate.mean_at(point)] = point;
      ASSERT_NEAR(surrogate.predict(point).mean, surrogate.mean_at(point), 1e-6);
    }
    EXPECT_THAT(by_mean.begin()->second,
                testing::Pointwise(testing::DoubleNear(0.11), {0.3, 0.7, 0.5}));
    const std::vector<double> shares = surrogate.importances();
    EXPECT_GT(shares[0], 3 * shares[1]);
    EXPECT_GT(shares[1], 5 * shares[2]);

    const Surrogate::Prediction before = surrogate.predict({1, 0, 1});
    surrogate.expect({1, 0, 1});
    EXPECT_NEAR(surrogate.predict({1, 0, 1}).mean, before.mean, 1e-6);
    EXPECT_LT(surrogate.predict({1, 0, 1}).deviation, before.deviation / 1.5);
  }
}

TEST(Surrogates, StayFiniteWhenAllTrialsAreAlike) {
  for (const double cost : {1.0, double(INFINITY)}) {
    const Surrogate surrogate(std::vector<Observation>(9, {{0.5}, 0, cost}));
    EXPECT_NEAR(surrogate.predict({0.2}).mean, 0, 1e-6);
    EXPECT_GT(surrogate.predict({0.2}).deviation, 0);
  }
}

TEST(Proposals, GoThroughASmallGridOnceWithoutIdleOrClashingValues) {
  Search search{{{"data", "bars"}}};
  search.space = {{parse_axis("algorithm=wake-sleep,rws,vimco"), parse_axis("samples=1:3")},
                  {0.5, 0.5}};
  const std::vector<Assignments> grid = whole_grid(search);
  EXPECT_EQ(grid.size(), 1 + 3 + 2);
  EXPECT_THAT(grid, testing::Contains(Assignments{{"algorithm", "wake-sleep"}}));
}

}  // namespace
}  // namespace helmholtz
