#include "math/random.h"

#include <cmath>
#include <set>

#include "math/processor.h"
#include "tests/support/scratch.h"

namespace helmholtz {
namespace {

using Block = std::array<uint32_t, 4>;

Block plain_threefry(Block x, const Block& key) {
  constexpr std::array<std::array<int, 2>, 8> kTurns{
      {{10, 26}, {11, 21}, {13, 27}, {23, 5}, {6, 20}, {17, 11}, {25, 10}, {18, 20}}};
  const std::array keys{key[0], key[1], key[2], key[3],
                        0x1BD11BDA ^ key[0] ^ key[1] ^ key[2] ^ key[3]};
  for (uint32_t round = 0;; ++round) {
    if (round % 4 == 0) {
      for (size_t i = 0; i < 4; ++i) x[i] += keys[(round / 4 + i) % 5];
      x[3] += round / 4;
    }
    if (round == 20) return x;
    x[1] = std::rotl(x[1], kTurns[round % 8][0]) ^ (x[0] += x[1]);
    x[3] = std::rotl(x[3], kTurns[round % 8][1]) ^ (x[2] += x[3]);
    std::swap(x[1], x[3]);
  }
}

uint32_t plain_xoshiro(Block& s) {
  const uint32_t result = std::rotl(s[0] + s[3], 7) + s[0];
  s = {s[0] ^ s[3] ^ s[1], s[1] ^ s[2] ^ s[0], s[2] ^ s[0] ^ (s[1] << 9U),
       std::rotl(s[3] ^ s[1], 11)};
  return result;
}

TEST(PlainGenerators, GiveThePublishedAnswers) {
  EXPECT_EQ(plain_threefry({}, {}), (Block{0x9c6ca96a, 0xe17eae66, 0xfc10ecd4, 0x5256a7d8}));
  EXPECT_EQ(plain_threefry({~0U, ~0U, ~0U, ~0U}, {~0U, ~0U, ~0U, ~0U}),
            (Block{0x2a881696, 0x57012287, 0xf6c7446e, 0xa16a6732}));
  Block state{1, 2, 3, 4};
  for (const uint32_t expected : {641U, 1573767U, 3222811527U, 3517856514U})
    EXPECT_EQ(plain_xoshiro(state), expected);
}

using Streams = OnEachInstructionSet;
INSTANTIATE_TEST_SUITE_P(Each, Streams, testing::ValuesIn(instruction_sets()));

TEST_P(Streams, MatchThePlainGenerators) {
  Stream stream(0x500000003, Purpose::shuffle, 9, 0x700000002);
  std::vector<Block> lanes;
  for (uint32_t lane = 0; lane < kLine; ++lane)
    lanes.push_back(plain_threefry({2, 7, lane, 0}, {3, 5, uint32_t(Purpose::shuffle), 9}));
  for (size_t i = 0; i < 100; ++i) ASSERT_EQ(stream.word(), plain_xoshiro(lanes[i % kLine]));
}

TEST_P(Streams, OfNeighbouringSeedsShardsAndStepsShareNothing) {
  std::set<uint64_t> seen;
  for (uint32_t address = 0; address < 64; ++address) {
    Stream stream(address % 4, Purpose::training, address / 4 % 4, address / 16);
    for (size_t i = 0; i < 200; ++i) {
      const uint64_t high = stream.word();
      ASSERT_TRUE(seen.insert(high << 32U | stream.word()).second);
    }
  }
}

TEST_P(Streams, DrawNormalsAndSignsWithTheRightMoments) {
  Matrix normals(1000, 100);
  Matrix signs(1000, 100);
  Stream(1, Purpose::sampling, 0, 0).fill_normal(normals);
  Stream(1, Purpose::sampling, 0, 1).fill_signs(signs, 2);
  for (const auto& [matrix, moments] :
       {std::pair(&normals, std::array{0, 1, 0, 3}), std::pair(&signs, std::array{0, 4, 0, 16})}) {
    for (size_t k = 0; k < 4; ++k) {
      double mean = 0;
      for (const float value : without_padding(*matrix)) mean += std::pow(value, k + 1) / 1e5;
      EXPECT_NEAR(mean, moments[k], 0.02 * std::pow(k + 1, 1.5));
    }
  }
}

TEST(Permutations, AreUniform) {
  std::map<std::vector<uint32_t>, int> counts;
  for (uint64_t step = 0; step < 6000; ++step)
    ++counts[permutation(3, {1, Purpose::shuffle, 0, step})];
  EXPECT_EQ(counts.size(), 6);
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 1000, 110);
}

}  // namespace
}  // namespace helmholtz
