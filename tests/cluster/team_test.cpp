// Ranks on one machine, with no launcher.
#include "cluster/team.h"

#include <csignal>
#include <numeric>

#include "core/matrix.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using LocalRanks = InScratch;

// Only the leader's expectations reach the test, so the others' go through `together`.
void require_on_all(const Team& team, bool holds) {
  team.together([&] {
    if (!holds) fail("rank {} has something else", team.rank());
  });
}

float value_of_shard(size_t shard, size_t place) { return 1 / float(1 + shard * 7 + place % 1013); }

TEST_F(LocalRanks, AverageInShardOrderAtAnyLength) {
  for (const auto& [cores, shards] : {std::pair<size_t, size_t>(2, 2), {3, 7}, {5, 5}}) {
    for (const size_t length : {kLine, 3 * kLine, 40'001 * kLine}) {
      Team().spread(cores, shards, [&, cores = cores, shards = shards](const Team& team) {
        const Share own = share_of(shards, team.rank(), team.size());
        std::vector<Floats> values(own.count, Floats(length));
        std::vector<const float*> mine;
        for (size_t s = 0; s < own.count; ++s) {
          for (size_t i = 0; i < length; ++i) values[s][i] = value_of_shard(own.first + s, i);
          mine.push_back(values[s].data());
        }
        team.average(mine, shards, values[0]);
        bool right = team.size() == cores;
        for (size_t i = 0; i < length; ++i) {
          double sum = 0;
          for (size_t s = 0; s < shards; ++s) sum += value_of_shard(s, i);
          right = right && values[0][i] == float(sum * (1 / double(shards)));
        }
        require_on_all(team, right);
      });
    }
  }
}

TEST_F(LocalRanks, BroadcastGatherAndCompareMoreThanTheirBuffersHold) {
  constexpr size_t kCount = 700'001;
  Team().spread(3, 3, [&](const Team& team) {
    std::vector<double> all(3 * kCount);
    std::iota(all.begin(), all.end(), 0);
    std::vector<double> sent = team.rank() == 2 ? all : std::vector<double>();
    team.broadcast(sent, 2);
    require_on_all(team, sent == all);
    require_on_all(team, team.gather(std::span(all).subspan(team.rank() * kCount, kCount)) == all);
    std::vector<double> pair{double(team.rank()), -1 - double(team.rank())};
    team.take_maxima(pair);
    require_on_all(team, pair == std::vector<double>{2, -1});
  });
}

TEST_F(LocalRanks, AreNoMoreThanShortenTheWork) {
  Team().spread(5, 6, [](const Team& team) { EXPECT_EQ(team.size(), 3); });
  Team().spread(8, 1, [](const Team& team) { EXPECT_EQ(team.size(), 1); });
}

TEST_F(LocalRanks, BringTheErrorOrDeathOfOneToTheCaller) {
  const auto when_the_last = [](const std::function<void()>& mishap) {
    return [=] {
      Team().spread(3, 3, [&](const Team& team) {
        if (team.rank() == 2) mishap();
        team.together([] {});
      });
    };
  };
  EXPECT_THAT(when_the_last([] { refuse("bad input"); }), refuses("bad input"));
  EXPECT_THAT(when_the_last([] { std::raise(SIGKILL); }),
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("Killed")));
}

}  // namespace
}  // namespace helmholtz
