// SPDX-License-Identifier: GPL-2.0
#include "ktap.h"
#include "seeded.h"

#include "nvwan_dataset/streams.c"

#define READ	(128ULL << 10)
#define WINDOW	(32ULL << 20)
#define APART	(2048 * WINDOW)

static void readers_share_the_window_and_no_byte_is_fetched_twice(void)
{
	for (u64 readers = 1; readers <= 4; readers++) {
		struct dataset_streams streams = {};
		u64 ahead[4] = {}, offset, sum = 0;

		for (offset = 0; offset < 4 * WINDOW; offset += READ) {
			for (u64 i = 0; i < readers; i++) {
				struct dataset_fetch advice =
					dataset_streams_note(&streams, i * APART + offset, READ,
							     WINDOW);

				EXPECT_EQ(!advice.to, !offset);
				if (!advice.to)
					continue;
				EXPECT_EQ(advice.from, ahead[i] ?: i * APART + 2 * READ);
				ahead[i] = advice.to;
			}
		}
		for (u64 i = 0; i < readers; i++)
			sum += ahead[i] - (i * APART + offset);
		EXPECT(sum <= WINDOW && sum > WINDOW - readers);
	}
}

static void random_reads_fetch_nothing_and_spare_a_stream(void)
{
	struct dataset_streams streams = {};

	dataset_streams_note(&streams, 0, READ, WINDOW);
	dataset_streams_note(&streams, READ, READ, WINDOW);
	for (u64 offset = 2 * READ; offset < WINDOW; offset += READ) {
		for (int i = 0; i < 4 * DATASET_STREAMS; i++) {
			u64 anywhere = APART + below(1 << 30) * READ;
			struct dataset_fetch advice =
				dataset_streams_note(&streams, anywhere, 4096, WINDOW);

			EXPECT(!advice.to);
		}
		EXPECT(dataset_streams_note(&streams, offset, READ, WINDOW).from > offset + READ);
	}
}

static void neighbours_out_of_order_are_one_stream(void)
{
	struct dataset_streams streams = {};

	for (u64 group = 0; group < 100; group++) {
		u64 shuffle = group < 2 ? 0 : below(8);

		for (u64 i = 0; i < 8; i++)
			dataset_streams_note(&streams, (8 * group + (i ^ shuffle)) * READ, READ,
					     WINDOW);
	}
	EXPECT_EQ(streams.item[0].ahead, 800 * READ + WINDOW);
	EXPECT(!streams.item[1].used);
}

static void one_block_read_again_and_again_fetches_nothing(void)
{
	struct dataset_streams streams = {};

	for (int i = 0; i < 100; i++) {
		struct dataset_fetch advice = dataset_streams_note(&streams, READ, 4096, WINDOW);

		EXPECT(!advice.to);
	}
}

KTAP_MAIN(KTAP_TEST(readers_share_the_window_and_no_byte_is_fetched_twice),
	  KTAP_TEST(random_reads_fetch_nothing_and_spare_a_stream),
	  KTAP_TEST(neighbours_out_of_order_are_one_stream),
	  KTAP_TEST(one_block_read_again_and_again_fetches_nothing))
