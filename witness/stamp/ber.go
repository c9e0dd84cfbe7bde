package stamp

import (
	"encoding/asn1"

	ber "github.com/go-asn1-ber/asn1-ber"
)

// unmarshalBER is [asn1.Unmarshal], and also takes the forms that an encoder
// uses when it streams: indefinite or padded lengths, and octets in pieces.
//
// The CMS library has a converter too, but it panics on damaged input, shares a
// counter between goroutines, and reads overlapping lengths in exponential time.
func unmarshalBER[T any](data []byte) (T, error) {
	// DER comes first, since the BER reader refuses strings that certificates
	// hold, such as a PrintableString with an ampersand.
	var fromDER, fromBER T
	_, err := asn1.Unmarshal(data, &fromDER)
	if err == nil {
		return fromDER, nil
	}
	packet, err := ber.DecodePacketErr(data)
	if err != nil {
		return fromBER, err
	}
	_, err = asn1.Unmarshal(joinOctets(packet).Bytes(), &fromBER)
	return fromBER, err
}

// joinOctets returns the packet with each OCTET STRING in one piece.
func joinOctets(p *ber.Packet) *ber.Packet {
	if p.TagType == ber.TypePrimitive {
		return p
	}
	isOctets := p.ClassType == ber.ClassUniversal && p.Tag == ber.TagOctetString
	joined := ber.Encode(p.ClassType, p.TagType, p.Tag, nil, "")
	for _, child := range p.Children {
		child = joinOctets(child)
		if isOctets {
			joined.Data.Write(child.Data.Bytes())
		} else {
			joined.AppendChild(child)
		}
	}
	if isOctets {
		joined.TagType = ber.TypePrimitive
	}
	return joined
}
