// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";

/// A token with EIP-3009, EIP-2612 and a vault's rate. It has no constructor state, so its code can be put at any address.
contract Token is ERC20("", "") {
    string private title;
    string public version;
    uint8 private places;
    uint256 private assetsPerShare;
    mapping(address => mapping(bytes32 => bool)) public authorizationState;
    mapping(address => uint256) public nonces;

    event AuthorizationUsed(address indexed authorizer, bytes32 indexed nonce);
    event AuthorizationCanceled(address indexed authorizer, bytes32 indexed nonce);

    function setUp(string calldata name_, string calldata version_, uint8 decimals_, uint256 rate) external {
        (title, version, places, assetsPerShare) = (name_, version_, decimals_, rate);
    }

    function name() public view override returns (string memory) { return title; }
    function decimals() public view override returns (uint8) { return places; }
    function mint(address to, uint256 value) external { _mint(to, value); }

    function convertToAssets(uint256 shares) external view returns (uint256) {
        require(assetsPerShare > 0, "not a vault");
        return shares * assetsPerShare / 10 ** places;
    }

    function DOMAIN_SEPARATOR() public view returns (bytes32) {
        bytes32 kind = keccak256("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)");
        return keccak256(abi.encode(kind, keccak256(bytes(title)), keccak256(bytes(version)), block.chainid, address(this)));
    }

    function requireSigned(address signer, bytes32 message, bytes memory signature) private view {
        require(ECDSA.recover(keccak256(abi.encodePacked("\x19\x01", DOMAIN_SEPARATOR(), message)), signature) == signer, "invalid signature");
    }

    function spendNonce(address authorizer, bytes32 nonce) private {
        require(!authorizationState[authorizer][nonce], "authorization is used or canceled");
        authorizationState[authorizer][nonce] = true;
    }

    function transferWithAuthorization(address from, address to, uint256 value, uint256 validAfter, uint256 validBefore, bytes32 nonce, bytes memory signature) public {
        require(block.timestamp > validAfter, "authorization is not yet valid");
        require(block.timestamp < validBefore, "authorization is expired");
        bytes32 kind = keccak256("TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)");
        requireSigned(from, keccak256(abi.encode(kind, from, to, value, validAfter, validBefore, nonce)), signature);
        spendNonce(from, nonce);
        emit AuthorizationUsed(from, nonce);
        _transfer(from, to, value);
    }

    function transferWithAuthorization(address from, address to, uint256 value, uint256 validAfter, uint256 validBefore, bytes32 nonce, uint8 v, bytes32 r, bytes32 s) external {
        transferWithAuthorization(from, to, value, validAfter, validBefore, nonce, abi.encodePacked(r, s, v));
    }

    function cancelAuthorization(address authorizer, bytes32 nonce, bytes calldata signature) external {
        requireSigned(authorizer, keccak256(abi.encode(keccak256("CancelAuthorization(address authorizer,bytes32 nonce)"), authorizer, nonce)), signature);
        spendNonce(authorizer, nonce);
        emit AuthorizationCanceled(authorizer, nonce);
    }

    function permit(address owner, address spender, uint256 value, uint256 deadline, uint8 v, bytes32 r, bytes32 s) external {
        require(block.timestamp <= deadline, "permit is expired");
        bytes32 kind = keccak256("Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)");
        requireSigned(owner, keccak256(abi.encode(kind, owner, spender, value, nonces[owner]++, deadline)), abi.encodePacked(r, s, v));
        _approve(owner, spender, value);
    }
}

struct Permitted { address token; uint256 amount; }
struct Permit { Permitted permitted; uint256 nonce; uint256 deadline; }
struct TokenPermit { uint256 value; uint256 deadline; bytes32 r; bytes32 s; uint8 v; }
struct Destination { address to; uint256 amount; }

interface Permit2 {
    function permitWitnessTransferFrom(Permit calldata, Destination calldata, address, bytes32, string calldata, bytes calldata) external;
}

/// Doubles of x402's two Permit2 proxies, written from their specs.
abstract contract Proxy {
    address public constant PERMIT2 = 0x000000000022D473030F116dDEE9F6B43aC78BA3;

    function allow(TokenPermit calldata p, Permit calldata permit, address owner) internal {
        require(p.value == permit.permitted.amount, "permit is for another amount");
        try Token(permit.permitted.token).permit(owner, PERMIT2, p.value, p.deadline, p.v, p.r, p.s) {} catch {}
    }

    function move(Permit calldata permit, Destination memory to, address owner, string memory kind, bytes memory fields, bytes calldata signature) internal {
        bytes32 witness = keccak256(bytes.concat(keccak256(bytes(kind)), fields));
        string memory types = string.concat("Witness witness)TokenPermissions(address token,uint256 amount)", kind);
        Permit2(PERMIT2).permitWitnessTransferFrom(permit, to, owner, witness, types, signature);
    }
}

contract UptoProxy is Proxy {
    struct Witness { address to; address facilitator; uint256 validAfter; }

    function settle(Permit calldata permit, uint256 amount, address owner, Witness calldata w, bytes calldata signature) public {
        require(msg.sender == w.facilitator && block.timestamp >= w.validAfter, "not this caller, or not yet");
        move(permit, Destination(w.to, amount), owner, "Witness(address to,address facilitator,uint256 validAfter)", abi.encode(w), signature);
    }

    function settleWithPermit(TokenPermit calldata p, Permit calldata permit, uint256 amount, address owner, Witness calldata w, bytes calldata signature) external {
        allow(p, permit, owner);
        settle(permit, amount, owner, w, signature);
    }
}

contract ExactProxy is Proxy {
    struct Witness { address to; uint256 validAfter; }

    function settle(Permit calldata permit, address owner, Witness calldata w, bytes calldata signature) public {
        require(block.timestamp >= w.validAfter, "not yet");
        move(permit, Destination(w.to, permit.permitted.amount), owner, "Witness(address to,uint256 validAfter)", abi.encode(w), signature);
    }

    function settleWithPermit(TokenPermit calldata p, Permit calldata permit, address owner, Witness calldata w, bytes calldata signature) external {
        allow(p, permit, owner);
        settle(permit, owner, w, signature);
    }
}

/// A facilitator that settles through a contract of its own, so that no transaction is a call to a proxy.
contract Forwarder {
    function forward(address target, bytes calldata data) public {
        (bool ok,) = target.call(data);
        require(ok, "forwarded call failed");
    }

    function forwardAll(address target, bytes[] calldata calls) external {
        for (uint256 i = 0; i < calls.length; i++) forward(target, calls[i]);
    }
}

/// Code for an EIP-7702 wallet, which takes the plain signatures of the wallet's own key.
contract KeyAccount {
    function isValidSignature(bytes32 digest, bytes calldata signature) external view returns (bytes4) {
        return ECDSA.recover(digest, signature) == address(this) ? this.isValidSignature.selector : bytes4(0xffffffff);
    }
}
