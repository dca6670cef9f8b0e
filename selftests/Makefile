# SPDX-License-Identifier: GPL-2.0
# The tests that run on this machine's own kernel, against the installed nvwan.
# The targets and the installed layout are those of the kernel's selftests.

TEST_PROGS := accounting.sh copy.sh export.sh fetch.sh lanes.sh sockets.sh window.sh
TEST_FILES := lib

INSTALL_PATH ?= $(abspath ../build/kselftest_install)
COLLECTION := nvwan

all:

# Installed beside the kernel's own selftests, these join their list and use their runner.
install:
	mkdir -p '$(INSTALL_PATH)/$(COLLECTION)'
	cp -RL $(addprefix kselftest/,$(TEST_PROGS) $(TEST_FILES)) config settings \
		'$(INSTALL_PATH)/$(COLLECTION)'
	[ -d '$(INSTALL_PATH)/kselftest' ] || cp kselftest/run_kselftest.sh '$(INSTALL_PATH)'
	cd '$(INSTALL_PATH)' && touch kselftest-list.txt && \
		sed -i '/^$(COLLECTION):/d' kselftest-list.txt && \
		printf '$(COLLECTION):%s\n' $(TEST_PROGS) >>kselftest-list.txt

run_tests:
	@directory=$$(mktemp -d) && trap 'rm -rf "$$directory"' EXIT && \
		$(MAKE) -s --no-print-directory install INSTALL_PATH="$$directory" && \
		bash "$$directory/run_kselftest.sh"

emit_tests:
	@printf '$(COLLECTION):%s\n' $(TEST_PROGS)

clean:
	rm -rf ../build/kselftest_install

.PHONY: all install run_tests emit_tests clean
