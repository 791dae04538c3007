"""Runs the named tests, and prints each failure at once, since emulation is slow."""

import unittest


class Result(unittest.TextTestResult):
    def stopTest(self, test):
        super().stopTest(test)
        faults = [text for case, text in self.errors + self.failures if test.id() in case.id()]
        self.stream.write("".join(faults))


unittest.main(None, testRunner=unittest.TextTestRunner(verbosity=2, resultclass=Result))
