"""A slow and plain shorten encoder, which chooses its commands at random so as to use them all."""

import numpy as np

OLD_ULAW, BIG_ENDIAN, LITTLE_ENDIAN, ULAW = 0, 3, 5, 8
QUIT, BLOCK_SIZE, BIT_SHIFT, LPC, ZERO, VERBATIM = 4, 5, 6, 7, 8, 9
POLYNOMIALS = [[], [1], [2, -1], [3, -3, 1]]


def toward_zero(total, count):
    return total // count if total >= 0 else -(-total // count)


class Encoder:
    def __init__(self, kind, channels, version=2, size=256, order=0, means=4):
        self.version, self.size, self.order, self.shift, self.bits = version, size, order, 0, []
        self.channels = [([0] * max(3, order), [0] * means) for _ in range(channels)]
        for value in (kind, channels, size, order, means, 0):
            self.long(value)

    def unsigned(self, value, width):
        self.bits.append("0" * (value >> width) + format(1 << width | value & (1 << width) - 1, "b"))

    def signed(self, value, width):
        self.unsigned(2 * value if value >= 0 else -2 * value - 1, width + 1)

    def long(self, value):
        self.unsigned(value.bit_length(), 2)
        self.unsigned(value, value.bit_length())

    def verbatim(self, data):
        self.unsigned(VERBATIM, 2)
        self.unsigned(len(data), 5)
        for byte in data:
            self.unsigned(byte, 8)

    def block(self, values, shift, command, weights=(), slack=0):
        """The next channel's values, already shifted down. `slack` narrows the Rice code, for long runs of zeros."""
        history, means = self.channels[0]
        self.channels.append(self.channels.pop(0))
        if len(values) != self.size:
            self.size = len(values)
            self.unsigned(BLOCK_SIZE, 2)
            self.long(self.size)
        if shift != self.shift:
            self.shift = shift
            self.unsigned(BIT_SHIFT, 2)
            self.unsigned(shift, 2)
        new = self.version > 1
        mean = toward_zero(sum(means) + new * (len(means) // 2), len(means)) >> new * shift if means else 0
        residuals = []
        for value in values:
            if command == LPC:
                guess = mean + (32 * new + sum(w * (history[-1 - j] - mean) for j, w in enumerate(weights)) >> 5)
            else:
                guess = sum(w * history[-1 - j] for j, w in enumerate(POLYNOMIALS[command % 4])) if command else mean
            residuals.append(value - guess)
            history.append(value)
        if means:
            means[:] = *means[1:], toward_zero(sum(values) + new * (self.size // 2), self.size) << new * shift
        self.unsigned(command, 2)
        if command != ZERO:
            width = max(0, int(np.abs(residuals).mean()).bit_length() - slack)
            self.unsigned(width, 3)
            if command == LPC:
                self.unsigned(len(weights), 2)
                for weight in weights:
                    self.signed(weight, 5)
            for residual in residuals:
                self.signed(residual, width)

    def any_block(self, rng, values, shift):
        command = int(rng.choice([0, 1, 2, 3, LPC][: 4 + bool(self.order)])) if any(values) else ZERO
        weights = rng.integers(-20, 21, rng.integers(self.order + 1)).tolist()
        self.block(values, shift, command, weights, int(rng.choice([0, 0, 0, 6])))

    def finish(self):
        self.unsigned(QUIT, 2)
        bits = "".join(self.bits)
        bits += "0" * (-len(bits) % 32)
        return b"ajkg" + bytes([self.version]) + int(bits, 2).to_bytes(len(bits) // 8)
